package config

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
)

const (
	// MaxBytes leaves room for options on a few thousand tables.
	MaxBytes   = 256 << 10
	sizeRemedy = "check that this is the right file, and select tables with globs"
)

// decodeText turns a file, as any editor saves it, into UTF-8 with \n line ends.
func decodeText(data []byte) (string, error) {
	const remedy = "save the config as UTF-8 text"
	if len(data) > MaxBytes {
		return "", tooLarge()
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		var err error
		if data, err = encoding.UTF16(encoding.LittleEndian, encoding.ExpectBOM).NewDecoder().Bytes(data); err != nil {
			return "", &Error{Cause: "the file is not valid UTF-16", Remedy: remedy}
		}
	}
	text := strings.TrimLeft(string(data), "\ufeff")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)

	line := 1
	for i, r := range text {
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			return "", &Error{Line: line, Cause: "this line is not valid UTF-8", Remedy: remedy}
		case r != '\t' && unicode.IsControl(r):
			return "", &Error{Line: line, Cause: "this line holds a control character", Remedy: remedy}
		}
	}
	return text, nil
}

func tooLarge() error {
	return &Error{
		Cause:  fmt.Sprintf("the config is larger than %d KiB", MaxBytes>>10),
		Remedy: sizeRemedy,
	}
}
