package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitNeedsPerson
)

// outcome is how a command, or a round of --follow, went.
type outcome[T any] struct {
	results []T
	// lines says the same to a person.
	lines   []string
	stopped bool
	err     error
}

// document is what --json prints.
type document[T any] struct {
	ExitCode int    `json:"exit_code"`
	Error    string `json:"error,omitempty"`
	Results  []T    `json:"results"`
}

func (o outcome[T]) exitCode() int {
	_, badUsage := errors.AsType[*usageError](o.err)
	_, badConfig := errors.AsType[*config.Error](o.err)
	switch {
	case badUsage || badConfig:
		return exitUsage
	case o.err != nil:
		return exitFailed
	case o.stopped:
		return exitNeedsPerson
	}
	return exitDone
}

func (o outcome[T]) print(out io.Writer, asJSON bool) error {
	if !asJSON {
		var text strings.Builder
		for _, line := range o.lines {
			text.WriteString(printable(line) + "\n")
		}
		if text.Len() == 0 {
			return nil
		}
		_, err := io.WriteString(out, text.String())
		return err
	}
	d := document[T]{ExitCode: o.exitCode(), Results: append([]T{}, o.results...)}
	if o.err != nil {
		d.Error = o.err.Error()
	}
	encoder := json.NewEncoder(jsonWriter{out})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(d)
}

// finish prints a command's last outcome, and sets the exit code.
func finish[T any](ctx context.Context, a *app, o outcome[T]) {
	if o.err != nil && ctx.Err() != nil {
		o.err = errors.New("interrupted; nothing is lost, and the next run goes on from the last commit")
	}
	if err := o.print(a.results(), a.json); err != nil && o.err == nil {
		o.err = fmt.Errorf("print the result: %w", err)
	}
	for _, err := range failures(o.err) {
		fmt.Fprintln(a.stderr, "freshet:", printable(strings.ReplaceAll(err.Error(), "\n", "; ")))
	}
	a.exitCode = o.exitCode()
}

// failures takes apart a job's error, which joins one for each source and target.
func failures(err error) (all []error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			all = append(all, failures(part)...)
		}
		return all
	}
	if err == nil {
		return nil
	}
	return []error{err}
}
