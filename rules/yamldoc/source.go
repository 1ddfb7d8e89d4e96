package yamldoc

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Source is the content of one file, or of one key of a ConfigMap.
type Source struct {
	Name string
	Data []byte
}

// ReadPaths reads files, folders and "-" for stdin. Of a folder it takes the
// .yaml, .yml and .json files, but for hidden ones and tests. Rules under another ending are an error.
func ReadPaths(paths []string, stdin io.Reader) ([]Source, error) {
	r := sourceReader{left: maxBytes}
	for _, path := range paths {
		if err := r.readPath(path, stdin); err != nil {
			return nil, err
		}
	}
	return r.sources, nil
}

type sourceReader struct {
	sources []Source
	left    int
}

func (r *sourceReader) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		if stdin == nil {
			return errors.New("rules cannot be read from standard input here")
		}
		return r.read("<stdin>", stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("reading rules: %w", err)
	}
	if info.IsDir() {
		return r.readFolder(path)
	}
	return r.readFile(path, path)
}

func (r *sourceReader) readFolder(folder string) error {
	// The kubelet swaps ..data in one step: following it once gives files of one version.
	actual, err := filepath.EvalSymlinks(filepath.Join(folder, "..data"))
	if err != nil {
		actual = folder
	}
	entries, err := os.ReadDir(actual)
	if err != nil {
		return fmt.Errorf("reading rules: %w", err)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	before := len(r.sources)
	for _, name := range names {
		isTest := strings.HasSuffix(strings.TrimSuffix(name, filepath.Ext(name)), "_test")
		if isTest || strings.HasPrefix(name, ".") {
			continue
		}
		path := filepath.Join(actual, name)
		if !HasExtension(name) {
			if !setAside(name, names) && holdsRules(contentOf(path)) {
				return wrongEnding(filepath.Join(folder, name))
			}
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			continue
		}
		if err := r.readFile(filepath.Join(folder, name), path); err != nil {
			return err
		}
	}
	if len(r.sources) == before {
		return fmt.Errorf("%s: no .yaml, .yml or .json file in this folder (subfolders and *_test.yaml are not read)", folder)
	}
	// The kubelet empties the old version after a swap, which would look like rules taken away.
	if now, err := filepath.EvalSymlinks(filepath.Join(folder, "..data")); err == nil && now != actual {
		return fmt.Errorf("%s changed while it was being read", folder)
	}
	return nil
}

func (r *sourceReader) readFile(name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("reading rules: %w", err)
	}
	defer func() { _ = file.Close() }()
	return r.read(name, file)
}

func (r *sourceReader) read(name string, from io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(from, int64(r.left)+1))
	if err != nil {
		return fmt.Errorf("reading rules from %s: %w", name, err)
	}
	r.left -= len(data)
	if r.left < 0 {
		return Diagnostics{{Position: Position{File: name}, Message: tooManyBytes}}
	}
	r.sources = append(r.sources, Source{Name: name, Data: data})
	return nil
}

// HasExtension reports whether a name ends in .yaml, .yml or .json.
func HasExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// InBinaryData is the format of the error for a key of binaryData that is named like a rules file.
const InBinaryData = "rules are not read from binaryData; save %s as UTF-8 so that it goes under data"

// ConfigMapSources returns the keys of a ConfigMap's data that end in .yaml, .yml or .json, in order. Each is named
// NAME/KEY. Such a key in binaryData, where kubectl puts a file that is not UTF-8, is an error. So are rules under another key.
func ConfigMapSources(name string, data, binaryData map[string]string) ([]Source, error) {
	keys := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(data)), maps.Keys(binaryData))))
	var sources []Source
	for _, key := range keys {
		binary, isBinary := binaryData[key]
		switch {
		case HasExtension(key) && isBinary:
			return nil, Diagnostics{{Position: Position{File: name}, Message: fmt.Sprintf(InBinaryData, Quoted(key))}}
		case HasExtension(key):
			sources = append(sources, Source{Name: name + "/" + key, Data: []byte(data[key])})
		case !setAside(key, keys) && holdsRules([]byte(data[key]+binary)):
			return nil, wrongEnding(name + "/" + key)
		}
	}
	return sources, nil
}

// Digest identifies the content of sources, whatever their names.
func Digest(sources []Source) string {
	sum := sha256.New()
	for _, source := range sources {
		_, _ = fmt.Fprintf(sum, "%d:", len(source.Data))
		sum.Write(source.Data)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

// DecodeText returns a file's text as UTF-8 without a byte order mark. It takes UTF-8 and UTF-16.
func DecodeText(data []byte) ([]byte, error) {
	startsWith := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	var err error
	switch {
	case startsWith("\xff\xfe\x00\x00"), startsWith("\x00\x00\xfe\xff"):
		err = errors.New("the text is UTF-32; save it as UTF-8")
	case startsWith("\xff\xfe"), len(data) > 1 && data[0] != 0 && data[1] == 0:
		data, err = decodeUTF16(data, unicode.LittleEndian)
	case startsWith("\xfe\xff"), len(data) > 1 && data[0] == 0 && data[1] != 0:
		data, err = decodeUTF16(data, unicode.BigEndian)
	}
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(data) {
		number := 1
		for line := range bytes.Lines(data) {
			if !utf8.Valid(line) {
				break
			}
			number++
		}
		return nil, fmt.Errorf("line %d is not valid UTF-8; save the file as UTF-8", number)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
}

func decodeUTF16(data []byte, order unicode.Endianness) ([]byte, error) {
	text, err := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		return nil, errors.New("the text starts as UTF-16 but does not go on so; save it as UTF-8")
	}
	return text, nil
}
