package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
)

// A YAML tree takes thirty times the memory of its text, so a large file is parsed in pieces.
// They are cut between documents and between the items of a List. A cut in the wrong place,
// inside quotes or brackets, leaves a piece that is not valid YAML.
const (
	pieceSize = 256 << 10
	// maxWhole is the most text that is parsed at once.
	maxWhole = 16 << 20
)

// piece is some lines of a file.
type piece struct {
	text []byte
	// skipped counts the lines before it.
	skipped int
	// list is that of the List whose items these are, if any.
	list header
}

// cut divides a piece before each line for which begins holds.
func (p piece) cut(begins func(line []byte) bool) (parts []piece) {
	start, end, skipped, lines := 0, 0, p.skipped, p.skipped
	for line := range bytes.Lines(p.text) {
		if begins(line) && end > start {
			parts = append(parts, piece{p.text[start:end], skipped, p.list})
			start, skipped = end, lines
		}
		end, lines = end+len(line), lines+1
	}
	return append(parts, piece{p.text[start:], skipped, p.list})
}

// startsWith reports whether a line begins with a mark, and then has white space.
func startsWith(line []byte, mark string) bool {
	rest, found := bytes.CutPrefix(line, []byte(mark))
	return found && (len(rest) == 0 || bytes.IndexByte([]byte(" \t\r\n"), rest[0]) >= 0)
}

func isBlank(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\r\n")
	return len(line) == 0 || line[0] == '#'
}

func (p piece) documents() []piece {
	afterDirective := false
	return p.cut(func(line []byte) bool {
		directive := startsWith(line, "%YAML") || startsWith(line, "%TAG")
		begins := (directive || startsWith(line, "---")) && !afterDirective
		afterDirective = directive || afterDirective && isBlank(line)
		return begins
	})
}

// listed cuts a document into three: up to the line "items:", the block sequence under it, and the rest.
// It also returns the indented dash that begins each item.
func (p piece) listed() (parts []piece, dash string) {
	var inItems, ended bool
	parts = p.cut(func(line []byte) bool {
		switch {
		case ended || isBlank(line):
		case !inItems:
			inItems = startsWith(line, "items:") && isBlank(line[len("items:"):])
		case dash == "":
			dash = string(line[:len(line)-len(bytes.TrimLeft(line, " "))]) + "-"
			ended = !startsWith(line, dash)
			return !ended
		case line[0] != ' ' && !startsWith(line, dash):
			ended = true
			return true
		}
		return false
	})
	return parts, dash
}

// items divides a document between its items if it is a List, and otherwise leaves it whole.
func (p piece) items(name string) ([]piece, error) {
	parts, dash := p.listed()
	if len(parts) < 2 || len(p.text)-len(parts[1].text) > maxWhole {
		return []piece{p}, nil
	}
	// The List without its items, and with every other line in its place.
	envelope := slices.Concat(parts[0].text, []byte(" []"), bytes.Repeat([]byte("\n"), bytes.Count(parts[1].text, []byte("\n"))))
	if len(parts) > 2 {
		envelope = append(envelope, parts[2].text...)
	}
	documents, err := documentsAt(name, piece{text: envelope, skipped: p.skipped})
	if err != nil || len(documents) != 1 {
		return []piece{p}, err
	}
	value, err := Value(name, documents[0])
	obj, _ := value.(map[string]any)
	// If the List still has items, then what was taken out was quoted text.
	left := kube.Object(obj).List("items")
	parts[1].list = headerOf(obj)
	if err != nil || !parts[1].list.isList() || left == nil || len(left) > 0 {
		return []piece{p}, err
	}
	return parts[1].cut(func(line []byte) bool { return startsWith(line, dash) }), nil
}

// joined puts neighbours together again, up to pieceSize.
func joined(parts []piece) (pieces []piece) {
	for _, part := range parts {
		if last := len(pieces) - 1; last >= 0 && len(pieces[last].text)+len(part.text) <= pieceSize {
			pieces[last].text = pieces[last].text[:len(pieces[last].text)+len(part.text)]
		} else {
			pieces = append(pieces, part)
		}
	}
	return pieces
}

func piecesOf(source *file) (pieces []piece, err error) {
	for _, next := range joined(piece{text: source.text}.documents()) {
		parts := []piece{next}
		if len(next.text) > pieceSize && bytes.Contains(next.text, []byte("items:")) {
			if parts, err = next.items(source.name); err != nil {
				return nil, err
			}
		}
		pieces = append(pieces, joined(parts)...)
	}
	for _, p := range pieces {
		if len(p.text) > maxWhole {
			return nil, fmt.Errorf("%s:%d: this YAML document is larger than %d MiB; give the objects as separate documents, "+
				"as the List that `kubectl get -o yaml` prints, or as JSON", source.name, p.skipped+1, maxWhole>>20)
		}
	}
	return pieces, nil
}

// parsePieces keeps each object as JSON, which is a tenth of its size as maps.
func parsePieces(source *file) ([]*Item, error) {
	pieces, err := piecesOf(source)
	if err != nil {
		return nil, err
	}
	found := make([][]*Item, len(pieces))
	err = inParallel(len(pieces), func(i int) (err error) {
		if found[i], _, err = parsePiece(source.name, pieces[i]); err != nil {
			return err
		}
		pieces[i].list.adopt(found[i])
		for _, item := range found[i] {
			if item.raw, err = json.Marshal(item.object); err != nil {
				return item.errorf("%w", err)
			}
			item.object = nil
		}
		return nil
	})
	return slices.Concat(found...), err
}
