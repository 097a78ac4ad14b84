package iceberg

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// pass is the work that leads to one commit. It is the state of a job, and may take many runs.
type pass struct {
	// Base is the location of the metadata that it builds on, and Next the state that it leads to.
	Base string `json:"base,omitempty"`
	Next state  `json:"next,omitzero"`
	// Layout is as of Next.Through. It is nil if there is no pass.
	Layout *table.Layout `json:"layout,omitempty"`
	// Whole means that its rows replace all that the table has.
	Whole bool `json:"whole,omitempty"`
	// Listed means that its rows come from the directory's list. Otherwise Files has them all.
	Listed bool         `json:"listed,omitempty"`
	Files  []lake.Entry `json:"files,omitempty"`

	Gathering scan.Gathering `json:"gathering,omitzero"`
	Written   []written      `json:"written,omitempty"`
}

// fits reports whether the table can be built on.
func (m *mirror) fits(c *current) bool {
	return c.origin == m.origin() && c.Through >= m.table.Added && c.untouched()
}

// rewrite returns the pass that writes the table anew, from the lake.
func (m *mirror) rewrite(c *current) *pass {
	p := &pass{Base: c.location, Next: state{origin: m.origin(), Through: m.table.Head}, Layout: m.table.Layout}
	if c.Cursor == m.table.Cursor && c.Directory == m.table.Directory {
		// Another loader may have found a later manifest of the same commit published.
		p.Next.Through = max(c.Through, m.table.Head)
		// A lost file may have had the t row.
		if c.Losses == m.table.Losses {
			p.Next.Reset = c.Reset
		}
	}
	p.makeWhole()
	return p
}

func (p *pass) replace() { p.Whole, p.Next.Folded = true, time.Now().UTC() }

// makeWhole starts the pass again, for all rows since the latest reset.
func (p *pass) makeWhole() {
	p.replace()
	p.Listed, p.Gathering = true, scan.Gathering{Least: p.Next.Reset, Reset: p.Next.Reset}
}

// addition returns the pass that applies those of some files that the table lacks, or nil.
func (m *mirror) addition(c *current, files []lake.Entry) *pass {
	if !m.fits(c) {
		return m.rewrite(c)
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f lake.Entry) bool { return f.Manifest <= c.Through })
	if len(files) == 0 {
		return nil
	}
	slices.SortFunc(files, lake.Entry.Compare)
	least := slices.MinFunc(files, func(a, b lake.Entry) int { return cmp.Compare(a.MinSeq, b.MinSeq) }).MinSeq
	// Only rows above all that the table has are known to be new, and to outrank whatever it has or once had.
	late := least <= c.Seq
	if late && len(m.table.Layout.Key) == 0 {
		return m.rewrite(c)
	}
	p := &pass{Base: c.location, Next: c.state, Layout: m.table.Layout, Listed: late, Gathering: scan.Gathering{Least: least, Reset: c.Reset}}
	if p.Next.Through = files[len(files)-1].Manifest; !late {
		p.Files = files
	}
	return p
}

// reshaping returns the pass that gives the table its present version and columns, or nil.
func (m *mirror) reshaping(c *current) *pass {
	if !m.fits(c) {
		return m.rewrite(c)
	} else if shapeOf(m.table.Layout, c).is(c.metadata.schema()) {
		return nil
	}
	return &pass{Base: c.location, Next: c.state, Layout: m.table.Layout, Gathering: scan.Gathering{Reset: c.Reset}}
}
