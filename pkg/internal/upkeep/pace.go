package upkeep

import (
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// reach bounds a group of files.
type reach struct {
	files int
	bytes int64
}

func fullReach() reach { return reach{files: 5000, bytes: 256 << 20} }

// pace is how far a run got with a group that took all of its time. Later runs make smaller groups by it.
type pace struct {
	At    time.Time     `json:"at"`
	Took  time.Duration `json:"took"`
	Files int           `json:"files"`
	Bytes int64         `json:"bytes"`
}

// A pace is forgotten after a day, since the store may only have been slow for a while.
const keepPace = 24 * time.Hour

// paceOf takes the rows that were read of a group.
func paceOf(group []lake.Entry, rows int64, began time.Time) pace {
	p := pace{At: began.UTC(), Took: time.Since(began)}
	for _, f := range group {
		if rows < f.Rows {
			p.Bytes += int64(float64(f.Bytes) * float64(rows) / float64(f.Rows))
			break
		}
		rows, p.Files, p.Bytes = rows-f.Rows, p.Files+1, p.Bytes+f.Bytes
	}
	return p
}

// until returns what takes half of the time until stop, which is zero for never.
func (p pace) until(stop time.Time) reach {
	const leastBytes = 1 << 20
	full := fullReach()
	if stop.IsZero() || p.Took <= 0 || time.Since(p.At) > keepPace {
		return full
	}
	share := time.Until(stop).Seconds() / p.Took.Seconds() / 2
	return reach{
		files: int(min(float64(full.files), max(2, share*float64(p.Files)))),
		bytes: int64(min(float64(full.bytes), max(leastBytes, share*float64(p.Bytes)))),
	}
}
