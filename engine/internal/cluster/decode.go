package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

var (
	whole = &expr.Fields{All: true}
	// lenient reads what encoding/json reads, and spares a check per member.
	lenient  = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	decoders = sync.Pool{New: func() any { return new(decoder) }}
)

// Decode returns what fields keeps of one JSON object, without building the
// rest. Whole numbers are int64. The caller may change the result and its
// metadata map; anything deeper may be shared with other objects.
func Decode(data []byte, fields *expr.Fields) (kube.Object, error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.own.Reset(bytes.NewBuffer(data), lenient...)
	defer d.own.Reset(bytes.NewBuffer(nil))
	d.in = &d.own
	obj, err := d.object(fields)
	if err != nil {
		return nil, err
	}
	if _, err := d.in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("unexpected text after the JSON object")
	}
	return obj, nil
}

// decoder builds trimmed values from tokens.
type decoder struct {
	in  *jsontext.Decoder
	own jsontext.Decoder
	// pending holds the members of the maps and lists that are still open.
	pending []member
	scratch []byte
	recent  recent
}

func newDecoder(r io.Reader) *decoder {
	return &decoder{in: jsontext.NewDecoder(r, lenient...)}
}

func (d *decoder) object(fields *expr.Fields) (kube.Object, error) {
	value, err := d.root(fields)
	if err != nil {
		return nil, err
	}
	obj, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New("expected a JSON object")
	}
	return obj, nil
}

func (d *decoder) root(fields *expr.Fields) (any, error) {
	if fields == nil {
		fields = &expr.Fields{}
	}
	if fields.Summary != nil && !fields.All {
		return d.summarized(fields)
	}
	decoded, err := d.value(fields, false)
	if err != nil {
		d.drop(0)
	}
	return decoded.value, err
}

// summarized decodes the object twice. To trim the whole one would copy the maps that objects otherwise share.
func (d *decoder) summarized(fields *expr.Fields) (any, error) {
	raw, err := d.in.ReadValue()
	if err != nil {
		return nil, err
	}
	all, err := Decode(raw, whole)
	if err != nil {
		return nil, err
	}
	kept, err := Decode(raw, &expr.Fields{Children: fields.Children, Prefixes: fields.Prefixes})
	if err != nil {
		return nil, err
	}
	kept[expr.SummaryKey] = fields.Summary.Summarize(all)
	return map[string]any(kept), nil
}

// value reads the next value. With share, it may return an equal map or list that it built earlier.
func (d *decoder) value(fields *expr.Fields, share bool) (hashed, error) {
	switch d.in.PeekKind() {
	case '{':
		return d.mapValue(fields, share)
	case '[':
		return d.listValue(fields, share)
	}
	raw, err := d.in.ReadValue()
	if err != nil {
		return hashed{}, err
	}
	switch raw[0] {
	case '"':
		return d.recent.text(d.unquote(raw)), nil
	case 't':
		return hashed{true, hashOf(raw)}, nil
	case 'f':
		return hashed{false, hashOf(raw)}, nil
	case 'n':
		return hashed{nil, hashOf(raw)}, nil
	}
	value, err := number(raw)
	return hashed{value, hashOf(raw)}, err
}

func (d *decoder) mapValue(fields *expr.Fields, share bool) (hashed, error) {
	start := len(d.pending)
	err := d.members(func(name hashed) error {
		key := name.value.(string)
		child := fields.Child(key)
		if child == nil {
			return d.skip()
		}
		value, err := d.value(child, key != "metadata")
		d.pending = append(d.pending, member{key, name.hash, value})
		return err
	})
	if err != nil {
		return hashed{}, err
	}
	built := d.recent.mapOf(d.pending[start:], share)
	d.drop(start)
	return built, nil
}

func (d *decoder) listValue(fields *expr.Fields, share bool) (hashed, error) {
	start := len(d.pending)
	err := d.elements(func() error {
		value, err := d.value(fields, true)
		d.pending = append(d.pending, member{hashed: value})
		return err
	})
	if err != nil {
		return hashed{}, err
	}
	built := d.recent.listOf(d.pending[start:], share)
	d.drop(start)
	return built, nil
}

func (d *decoder) drop(start int) {
	clear(d.pending[start:])
	d.pending = d.pending[:start]
}

// members reads an object, calling read with the decoder before each value.
func (d *decoder) members(read func(name hashed) error) error {
	if err := d.expect('{'); err != nil {
		return err
	}
	for d.in.PeekKind() != '}' {
		raw, err := d.in.ReadValue()
		if err != nil {
			return err
		}
		if err := read(d.recent.text(d.unquote(raw))); err != nil {
			return err
		}
	}
	return d.expect('}')
}

// elements reads an array, calling read with the decoder before each value.
func (d *decoder) elements(read func() error) error {
	if err := d.expect('['); err != nil {
		return err
	}
	for d.in.PeekKind() != ']' {
		if err := read(); err != nil {
			return err
		}
	}
	return d.expect(']')
}

func (d *decoder) expect(kind jsontext.Kind) error {
	token, err := d.in.ReadToken()
	if err == nil && token.Kind() != kind {
		return fmt.Errorf("expected %v in JSON, found %v", kind, token.Kind())
	}
	return err
}

// skip uses ReadValue because SkipValue goes token by token, at half the speed.
func (d *decoder) skip() error {
	_, err := d.in.ReadValue()
	return err
}

// unquote returns the text of a JSON string, valid until the next read.
func (d *decoder) unquote(raw []byte) []byte {
	inner := raw[1 : len(raw)-1]
	for _, c := range inner {
		if c == '\\' || c >= 0x80 {
			// The only error left is invalid UTF-8, which comes out as U+FFFD.
			d.scratch, _ = jsontext.AppendUnquote(d.scratch[:0], raw)
			return d.scratch
		}
	}
	return inner
}

func number(raw []byte) (any, error) {
	if integer, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return integer, nil
	}
	float, err := strconv.ParseFloat(string(raw), 64)
	if err != nil {
		return nil, fmt.Errorf("number %.40s is out of range", raw)
	}
	if float == math.Trunc(float) && math.Abs(float) < 1<<63 {
		return int64(float), nil
	}
	return float, nil
}
