// Package machine is the snapshot state machine: its definition, and the
// payloads that pass between its states.
package machine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

// Input starts an execution.
type Input struct {
	// Source is a source's id; empty for all.
	Source string `json:"source,omitempty"`
	// Tables are read again even if they need no snapshot.
	Tables []string `json:"tables,omitempty"`
	// Where makes a refill of the rows that meet it.
	Where string `json:"where,omitempty"`
	// Automatic marks the execution that an ask started.
	Automatic bool `json:"automatic,omitempty"`
	// Comment is in the input that the console suggests.
	Comment string `json:"Comment,omitempty"`
}

// mostInput leaves the rest of a state's 256 KB to its spans and causes.
const mostInput = 128 << 10

// ParseInput refuses unknown and empty keys: a mistyped "where", or an unset variable, would read whole tables.
func ParseInput(text json.RawMessage) (Input, error) {
	var input Input
	if len(text) > mostInput {
		return input, fmt.Errorf("the input has %d KB, and may have %d; name fewer tables, or shorten where", len(text)>>10, mostInput>>10)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&input); err != nil {
		return input, fmt.Errorf(`the input is not understood (%w); give {}, or any of "source": "erp", "tables": ["shop.orders"], "where": "id > 100"`, err)
	}
	var given map[string]json.RawMessage
	_ = json.Unmarshal(text, &given) // It has just been read as an object.
	for key := range given {
		if map[string]bool{"source": input.Source == "", "tables": len(input.Tables) == 0, "where": strings.TrimSpace(input.Where) == ""}[strings.ToLower(key)] {
			return input, fmt.Errorf("the input's %q is empty; give it a value, or leave it out", key)
		}
	}
	return input, nil
}

// Next is what the machine does after planning.
type Next string

// The ways on.
const (
	Plan   Next = "plan"
	Read   Next = "read"
	Wait   Next = "wait"
	Done   Next = "done"
	Failed Next = "failed"
)

// Round is the state of an execution, which each planning takes and returns.
// All that grows with the tables is in the lake.
type Round struct {
	Execution string          `json:"execution"`
	Input     json.RawMessage `json:"input"`

	// Source is the one being worked on, and Asked means that its request has been left.
	Source string `json:"source"`
	Asked  bool   `json:"asked,omitempty"`
	// Dealt means that it has had spans to read, and Moved that something came of one.
	Dealt bool `json:"dealt,omitempty"`
	Moved bool `json:"moved,omitempty"`
	// Stumbles counts the rounds in a row in which the source as a whole got nowhere.
	Stumbles int `json:"stumbles,omitempty"`
	// Events is at least the number in the execution's history.
	Events int `json:"events"`

	Next Next `json:"next"`
	// Seconds is how long to Wait.
	Seconds int `json:"seconds,omitempty"`
	// Spans are what to Read. The machine adds a Result for each.
	Spans   []Span   `json:"spans,omitempty"`
	Results []Result `json:"results,omitempty"`
	// Crash is added by the machine, when it goes on to the next source's function since this one's does not answer.
	Crash *struct{ Error string } `json:"crash,omitempty"`

	// HandedOver means that a new execution goes on, since this one's history is nearly full.
	HandedOver bool `json:"handed_over,omitempty"`
	// Cause lists what has failed so far.
	Cause string `json:"cause,omitempty"`
}

// Fail adds to the causes, within what a Fail state takes.
func (r *Round) Fail(cause string) {
	const mostOfOne, mostOfAll = 2000, 16000
	r.Cause = Clip(strings.TrimSpace(r.Cause+"\n"+Clip(cause, mostOfOne)), mostOfAll)
}

// Clip shortens a text to about so many bytes, and at most twice as many in JSON.
func Clip(text string, most int) string {
	if len(text) > most {
		text = text[:most] + "..."
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, "?"))
}

// Place is one key range of the snapshot with a Seq.
type Place struct {
	Seq   int64 `json:"seq"`
	Range int   `json:"range"`
}

// Span is the unfinished ranges from one place through another: a piece of a large table, or many small ones.
type Span struct {
	From    Place `json:"from"`
	Through Place `json:"through"`
	// Part is how many chunks of the first range were in the lake when the span was cut.
	Part int `json:"part"`
	// Lanes is how many spans share the cap on the read rate.
	Lanes int `json:"lanes"`
}

// Task has a function read a span.
type Task struct {
	Execution string `json:"execution"`
	Source    string `json:"source"`
	Span      *Span  `json:"span"`
}

// Result is how the reading of a span ended.
type Result struct {
	Chunks int `json:"chunks,omitempty"`
	// Error is the name of what kept the function from answering, or Blameless.
	Error string `json:"error,omitempty"`
}

// Blameless is the Error of a reading that could not begin, through no fault of its tables.
const Blameless = "Freshet.NotBegun"
