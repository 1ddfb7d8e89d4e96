package expr

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// hash digests a value. Rules store its result on objects, where a different
// one restarts workloads, so the encoding must never change.
func hash(ev *Eval, args operands) ref.Val {
	ev.meter.weigh(args[0], maxWeight)
	plain, err := toPlain(args[0], keepTimes)
	if err != nil {
		return types.NewErr("the operand of hash() %v", err)
	}
	digest := sha256.New()
	encode(digest, plain)
	return types.String(hex.EncodeToString(digest.Sum(nil)[:8]))
}

func encode(w io.Writer, value any) {
	write := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }
	switch value := value.(type) {
	case nil:
		write("n")
	case bool:
		write("b%t", value)
	case int64:
		write("i%d;", value)
	case float64:
		write("f%d;", math.Float64bits(value))
	case string:
		write("s%d:%s", len(value), value)
	case time.Time:
		write("t%d.%d;", value.Unix(), value.Nanosecond())
	case time.Duration:
		write("d%d;", int64(value))
	case []any:
		write("l%d:", len(value))
		for _, element := range value {
			encode(w, element)
		}
	case map[string]any:
		write("m%d:", len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			encode(w, key)
			encode(w, value[key])
		}
	}
}
