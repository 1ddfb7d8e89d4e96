package soak

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubetend/tend/test/soak/checker"
)

// hooks answers the cleanups' calls. Every fourth first attempt fails, and
// every other tunnel never closes, so that only its timeout releases it.
type hooks struct {
	mu       sync.Mutex
	calls    []checker.Call
	attempts map[string]int
	firsts   map[string]int
	broken   map[string]bool
}

func newHooks() (*hooks, http.Handler) {
	h := &hooks{attempts: map[string]int{}, firsts: map[string]int{}, broken: map[string]bool{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{step}/{uid}", func(w http.ResponseWriter, r *http.Request) {
		if !h.answer(r.PathValue("step"), r.PathValue("uid"), r.Header.Get("Idempotency-Key")) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("POST /register/{uid}", h.register)
	mux.HandleFunc("POST /unregister/{uid}/{id}", h.unregister)
	mux.HandleFunc("GET /poll/{script}/{uid}", h.poll)
	mux.HandleFunc("POST /hang/{uid}", func(_ http.ResponseWriter, r *http.Request) {
		h.noteEndless("hang", r.PathValue("uid"))
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that the client has gone.
		<-r.Context().Done()
	})
	return h, mux
}

func (h *hooks) note(call checker.Call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	call.At = time.Now()
	h.calls = append(h.calls, call)
}

func (h *hooks) noteEndless(step, uid string) { h.note(checker.Call{Step: step, UID: uid}) }

// register derives the registration from the Idempotency-Key, so a repeated call makes no second one.
func (h *hooks) register(w http.ResponseWriter, r *http.Request) {
	id := "id-" + r.Header.Get("Idempotency-Key")
	h.note(checker.Call{Step: checker.Register, UID: r.PathValue("uid"), Registration: id, OK: true})
	_, _ = io.WriteString(w, id) // A lost answer is one of the faults.
}

func (h *hooks) unregister(_ http.ResponseWriter, r *http.Request) {
	h.note(checker.Call{Step: checker.Unregister, UID: r.PathValue("uid"), Registration: r.PathValue("id"), OK: true})
}

// poll gives the answers of a script, which are joined by dashes. The last one repeats.
func (h *hooks) poll(w http.ResponseWriter, r *http.Request) {
	uid, script := r.PathValue("uid"), strings.Split(r.PathValue("script"), "-")
	h.mu.Lock()
	answer := script[min(h.attempts[checker.Poll+uid], len(script)-1)]
	h.attempts[checker.Poll+uid]++
	h.mu.Unlock()
	h.note(checker.Call{Step: answer, UID: uid, OK: answer != "busy"})
	if answer == "busy" {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	_, _ = io.WriteString(w, answer) // A lost answer is one of the faults.
}

func (h *hooks) answer(step, uid, idempotencyKey string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.attempts[step+uid]++
	ok := !h.broken[uid]
	if h.attempts[step+uid] == 1 {
		h.firsts[step]++
		h.broken[uid] = step == "close" && h.firsts[step]%2 == 1
		ok = !h.broken[uid] && h.firsts[step]%4 != 2
	}
	h.calls = append(h.calls, checker.Call{Step: step, UID: uid, IdempotencyKey: idempotencyKey, At: time.Now(), OK: ok})
	return ok
}

func (h *hooks) all() []checker.Call {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.calls)
}
