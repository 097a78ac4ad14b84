package lake

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// Turn says which execution of the state machine reads the source's tables.
// Like a lease it only saves work, but it lasts over many invocations.
type Turn struct {
	Header
	Execution string    `json:"execution,omitempty"`
	Expires   time.Time `json:"expires,omitzero"`
	// Troubles are that execution's, by snapshot. Fault is why a reader could not begin.
	Troubles map[int64]*Trouble `json:"troubles,omitempty"`
	Fault    string             `json:"fault,omitempty"`
	// Restarts has, for the tables whose snapshots have any, how many the execution first saw.
	Restarts map[string]int `json:"restarts,omitempty"`

	Asks Asks `json:"asks,omitzero"`
}

// Trouble is what went wrong with one snapshot.
type Trouble struct {
	Table string `json:"table"`
	Cause string `json:"cause,omitempty"`
	// Fresh means that it went wrong in this round.
	Fresh bool `json:"fresh,omitempty"`
	// Strikes counts the rounds that went wrong while the snapshot stayed at Progress.
	Strikes  int `json:"strikes,omitempty"`
	Progress int `json:"progress,omitempty"`
	// Final means that the execution has given it up, and Stopped that the snapshot itself is over.
	Final   bool `json:"final,omitempty"`
	Stopped bool `json:"stopped,omitempty"`
	// Moved is the schemas under which the table last differed from its definition.
	Moved string `json:"moved,omitempty"`
}

// Asks counts how often capture has asked for an execution while the snapshots stayed as they were.
type Asks struct {
	Progress string    `json:"progress"`
	Count    int       `json:"count"`
	Last     time.Time `json:"last"`
}

// Live reports whether an execution has the turn.
func (t *Turn) Live() bool { return t.Execution != "" && time.Now().Before(t.Expires) }

// Trouble returns a snapshot's, which is new if it had none.
func (t *Turn) Trouble(seq int64, table string) *Trouble {
	if t.Troubles == nil {
		t.Troubles = map[int64]*Trouble{}
	}
	if t.Troubles[seq] == nil {
		t.Troubles[seq] = &Trouble{Table: table}
	}
	return t.Troubles[seq]
}

// GivenUp reports whether a snapshot is left for the next execution.
func (t *Turn) GivenUp(seq int64) bool { return t.Troubles[seq] != nil && t.Troubles[seq].Final }

func (l *Lake) turnKey() string { return l.key("snapshot-turn.json") }

// Turn returns the turn, which is nobody's if there is none.
func (l *Lake) Turn(ctx context.Context) (*Turn, error) {
	turn, _, err := l.turn(ctx)
	return turn, err
}

func (l *Lake) turn(ctx context.Context) (*Turn, store.Version, error) {
	turn, version, err := get[Turn](ctx, l, l.turnKey())
	if errors.Is(err, store.ErrNotFound) {
		return &Turn{Header: header()}, store.Absent, nil
	}
	return turn, version, err
}

// ChangeTurn stores a change, which it makes again if another came first.
func (l *Lake) ChangeTurn(ctx context.Context, change func(*Turn) error) (*Turn, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		turn, version, err := l.turn(ctx)
		if err != nil {
			return nil, err
		}
		if err := change(turn); err != nil {
			return nil, err
		}
		if _, err := put(ctx, l, l.turnKey(), turn, version); !errors.Is(err, store.ErrConflict) {
			return turn, err
		}
		if err := delay.For(ctx, rand.N(pause)); err != nil {
			return nil, err
		}
	}
}
