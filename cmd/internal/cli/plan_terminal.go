package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/kubetend/tend/cmd/internal/printers"
)

// terminalWidth is 0 unless out is a terminal that can move its cursor.
func terminalWidth(out io.Writer) int {
	file, isFile := out.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}

// progressLine rewrites one line of a terminal, and is silent anywhere else.
type progressLine struct {
	out   io.Writer
	width int
	last  time.Time
	shown bool
}

func newProgressLine(out io.Writer) *progressLine {
	return &progressLine{out: out, width: terminalWidth(out)}
}

func (p *progressLine) show(text string) {
	if p.width > 0 && time.Since(p.last) > 50*time.Millisecond {
		p.last, p.shown = time.Now(), true
		_, _ = fmt.Fprint(p.out, "\r\x1b[K", printers.Shorten(printers.Printable(text), p.width-1)) // Progress is not worth an error.
	}
}

func (p *progressLine) clear() {
	if p.shown {
		_, _ = fmt.Fprint(p.out, "\r\x1b[K")
	}
}
