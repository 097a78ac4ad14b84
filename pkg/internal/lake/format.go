package lake

import (
	"encoding/json"
	"fmt"
)

// Format is the version of everything that is stored.
const Format = 1

// Header begins every stored document.
type Header struct {
	Format int `json:"format"`
}

func header() Header { return Header{Format: Format} }

// RefuseNewer fails for a JSON document of a later format than this, whatever else it holds. The error begins with what.
func RefuseNewer(what string, document []byte) error {
	var h Header
	// A newer format explains any field that would not fit, and what is not JSON is its reader's to explain.
	_ = json.Unmarshal(document, &h)
	return h.Refusal(what)
}

// Refusal is RefuseNewer for a header that has been read.
func (h Header) Refusal(what string) error {
	if h.Format > Format {
		return fmt.Errorf("%s is in format %d, and this version of Freshet reads format %d; upgrade Freshet", what, h.Format, Format)
	}
	return nil
}
