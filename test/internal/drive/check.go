package drive

import (
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/rig"
)

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Contains fails the test unless text has each of the parts.
func Contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.4000s", part, text)
		}
	}
}

// Answers fails the test unless DuckDB gives these rows, each with spaces between its values.
func Answers(t *testing.T, query string, want ...string) {
	t.Helper()
	if got, want := strings.Join(rig.DuckDB(t, query).Lines(), "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("%s\ngot:\n%.3000s\nwant:\n%.3000s", query, got, want)
	}
}

// NoPassword fails the test if text holds the password.
func NoPassword(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, rig.MySQLPassword) {
		t.Errorf("the password is in:\n%.4000s", text)
	}
}

// Await ends the test unless done comes true.
func Await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}
