package function

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// Decode refuses unknown keys: a mistyped "table" would mean every table. A raw EventBridge event is an empty payload.
func Decode[Event any](payload json.RawMessage, examples string) (e Event, _ error) {
	// Such an event's source is the service that sent it.
	var raw struct {
		DetailType string `json:"detail-type"`
	}
	if err := json.Unmarshal(payload, &raw); err == nil && raw.DetailType != "" {
		return e, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&e); err != nil {
		return e, fmt.Errorf("the payload is not understood (%w); give %s", err, examples)
	}
	return e, nil
}

// Source returns the id of the source that a payload names, or else the function's own. It is empty for all.
func Source(named string) (string, error) {
	own := os.Getenv(deployed.EnvSource)
	id := cmp.Or(strings.ReplaceAll(strings.ToLower(named), "-", "_"), own)
	if own != "" && id != own {
		return "", fmt.Errorf("this function serves source %s; each source has its own, which the stack's outputs name", own)
	}
	return id, nil
}

// Chosen returns the ids of the sources that an invocation is about, as far as they can be known. cfg may be nil.
func Chosen(cfg *config.Config, source string) (ids []string) {
	switch {
	case source != "":
		return []string{source}
	case cfg != nil:
		for _, s := range cfg.Sources {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// Reply encodes a handler's result.
func Reply[T any](value T, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
