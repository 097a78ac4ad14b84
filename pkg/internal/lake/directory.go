package lake

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// claim is the create-only record that gives a directory to one version of one
// table, among all the lake's sources.
type claim struct {
	Header
	Source string `json:"source"`
	change.Name
	DDL     bool `json:"ddl,omitempty"`
	Version int  `json:"version"`
}

// claimDirectories gives a directory to each version that is to be published and has none.
func (l *Lake) claimDirectories(ctx context.Context, o *Offset) error {
	// Rivals for a name take turns, so that the outcome does not depend on timing.
	rivals := map[string][]func(context.Context) error{}
	for i, t := range slices.Concat(o.Tables, o.DDL) {
		for _, v := range t.Versions {
			if v.Directory != "" || v.Held {
				continue
			}
			name := shorten(l.source + "_" + table.Sanitize(t.Database) + "__" + t.Stem(v))
			if l.source == Reports {
				// No source's directory lacks "__", so these names are free.
				name = t.Stem(v)
			}
			own := claim{Header: header(), Source: l.source, Name: t.Name, DDL: i >= len(o.Tables), Version: v.ID}
			root := strings.TrimRight(name, "_")
			rivals[root] = append(rivals[root], func(ctx context.Context) (err error) {
				v.Directory, err = l.claim(ctx, name, own)
				return err
			})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(burst)
	for _, turns := range rivals {
		group.Go(func() error {
			for _, turn := range turns {
				if err := turn(ctx); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// shorten keeps a name inside the 255 bytes that file systems allow.
func shorten(name string) string {
	const most = 230
	if len(name) <= most {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s_%x", strings.ToValidUTF8(name[:most-9], ""), sum[:4])
}

func (l *Lake) claim(ctx context.Context, name string, own claim) (string, error) {
	for ; ; name += "_" {
		first, err := agree(ctx, l, "_freshet/.directories/"+name+".json", &own)
		if err != nil {
			return "", err
		}
		if *first != own {
			continue
		}
		// No committed batch has used this directory, or the version would know it.
		objects, err := l.store.List(ctx, name+"/", 1)
		if err == nil && len(objects) > 0 {
			err = fmt.Errorf("the lake's directory %s, which %s would go to, holds data that the offset file does not account for;"+
				" move it away, or give the table another name in table_options", name, own.Name)
		}
		return name, err
	}
}
