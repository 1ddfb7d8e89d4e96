package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

var errNotJSON = errors.New("not valid JSON")

// jsonScanner finds where each object starts and ends, and its type, in one pass that builds no tree.
type jsonScanner struct {
	file    *file
	decoder *jsontext.Decoder
	// words holds each apiVersion and kind once.
	words map[string]string
}

func parseJSON(source *file) ([]*Item, error) {
	s := jsonScanner{file: source, decoder: jsontext.NewDecoder(bytes.NewBuffer(source.text)), words: map[string]string{}}
	var items []*Item
	for s.decoder.PeekKind() != 0 {
		var err error
		if items, err = s.value(items); err != nil {
			return nil, s.explain(err)
		}
	}
	if _, err := s.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, s.explain(err)
	}
	return items, checkTypes(items)
}

func (s *jsonScanner) explain(err error) error {
	var syntax *jsontext.SyntacticError
	if !errors.As(err, &syntax) {
		return err
	}
	cause := syntax.Err
	switch {
	case errors.Is(cause, io.ErrUnexpectedEOF):
		cause = errors.New("it ends in the middle of a value; was it cut short?")
	case errors.Is(cause, jsontext.ErrDuplicateName):
		cause = fmt.Errorf("the key %q is given twice", syntax.JSONPointer.LastToken())
	}
	return fmt.Errorf("%s: %w: %w", s.file.positionAt(int(syntax.ByteOffset)), errNotJSON, cause)
}

// value appends the objects in the next value: an object, a List or an array.
func (s *jsonScanner) value(items []*Item) ([]*Item, error) {
	token, err := s.decoder.ReadToken()
	switch {
	case err != nil:
		return nil, err
	case token.Kind() == 'n':
		return items, nil
	case token.Kind() == '{':
		return s.object(items)
	case token.Kind() != '[':
		return nil, fmt.Errorf("%s: expected a Kubernetes object, found %.40s", s.file.positionAt(int(s.decoder.InputOffset())), token.String())
	}
	for s.decoder.PeekKind() != ']' {
		if items, err = s.value(items); err != nil {
			return nil, err
		}
	}
	_, err = s.decoder.ReadToken()
	return items, err
}

func (s *jsonScanner) object(items []*Item) ([]*Item, error) {
	start := int(s.decoder.InputOffset()) - 1
	var head header
	var metadata jsontext.Value
	var members []*Item
	var membersErr error
	for s.decoder.PeekKind() != '}' {
		key, err := s.decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		switch string(key) {
		case `"apiVersion"`:
			head.apiVersion, err = s.word()
		case `"kind"`:
			head.kind, err = s.word()
		case `"metadata"`:
			metadata, err = s.span()
		case `"items"`:
			head.hasItems = true
			depth := s.decoder.StackDepth()
			if members, membersErr = s.value(nil); membersErr != nil {
				// Whether that matters depends on the kind, which may come later.
				err = s.skipTo(depth)
			}
		case `"rules"`:
			head.hasRules = true
			fallthrough
		default:
			_, err = s.decoder.ReadValue()
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return nil, err
	}
	head.named = (head.hasItems || head.hasRules) && bytes.Contains(metadata, []byte(`"name"`))
	if head.isList() {
		head.adopt(members)
		return append(items, members...), membersErr
	}
	item := &Item{APIVersion: head.apiVersion, Kind: head.kind, raw: s.file.text[start:s.decoder.InputOffset()], file: s.file, offset: start}
	if err := head.refusal(); err != nil {
		return nil, item.errorf("%w", err)
	}
	return append(items, item), nil
}

func (s *jsonScanner) skipTo(depth int) error {
	for s.decoder.StackDepth() > depth {
		if _, err := s.decoder.ReadToken(); err != nil {
			return err
		}
	}
	return nil
}

// span returns the next value as a part of the file, which outlives the decoder's buffer.
func (s *jsonScanner) span() (jsontext.Value, error) {
	value, err := s.decoder.ReadValue()
	end := int(s.decoder.InputOffset())
	return s.file.text[end-len(value) : end], err
}

// word reads a string; any other value is "".
func (s *jsonScanner) word() (string, error) {
	value, err := s.decoder.ReadValue()
	if err != nil || value.Kind() != '"' {
		return "", err
	}
	if word, seen := s.words[string(value)]; seen {
		return word, nil
	}
	unquoted, err := jsontext.AppendUnquote(nil, value)
	s.words[string(value)] = string(unquoted)
	return string(unquoted), err
}
