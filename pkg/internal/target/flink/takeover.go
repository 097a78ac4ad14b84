package flink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// TakeOver returns where a source's first run starts in order to go on from the earlier job,
// or false if there is nothing to go on from. It allows for an offset file that is ahead of the data.
func TakeOver(ctx context.Context, source *config.Source, o *config.FlinkOptions, logger *slog.Logger) (config.Start, bool, error) {
	if o.OffsetFile == "" || o.TakeOver == config.TakeOverNever || source.Mode == config.ModeSnapshot {
		return config.Start{}, false, nil
	}
	folder, name := splitLocation(o.OffsetFile)
	s, err := store.Open(ctx, folder)
	var body []byte
	if err == nil {
		body, _, err = s.Get(ctx, name)
	}
	text := strings.TrimSpace(strings.TrimPrefix(string(body), "\ufeff"))
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return config.Start{}, false, fmt.Errorf("read the offset file: %w", err)
	case text == "" && o.TakeOver == config.TakeOverAlways:
		return config.Start{}, false, &config.Error{
			File: o.OffsetFile, Cause: "the job is to start from this offset file, which is missing or empty", Remedy: "check its path, or start with a snapshot",
		}
	case text == "":
		logger.Info("there is no offset to take over from", "file", o.OffsetFile)
		return config.Start{}, false, nil
	}
	start, err := config.ParseFlinkOffset(source.URL.Scheme, text)
	if fault, bad := errors.AsType[*config.Error](err); bad {
		fault.File = o.OffsetFile
		return start, false, fault
	}
	switch source.URL.Scheme {
	case config.MongoDB:
		// The offset is the reader's clock, which is ahead by as much as it lagged.
		start.Margin = o.Margin
	case config.MySQL:
		sink, err := store.Open(ctx, o.Path)
		if err != nil {
			return start, false, err
		}
		offset := parsePlace(start.Position)
		stop, err := (&history{names: names{o, source}, sink: sink}).lastStop(ctx, offset)
		if err != nil {
			return start, false, fmt.Errorf("look for a DDL statement that stopped the earlier job: %w", err)
		} else if stop != (place{}) {
			logger.Warn("the earlier job stopped on a DDL statement, so this one starts at its end; unless the table is mapped to a new name, its directory gets the new columns",
				"statement_end", stop.String(), "offset", offset.String())
			start.Position = stop.String()
		}
	}
	logger.Info("taking over from the earlier job", "file", o.OffsetFile, "offset", text)
	return start, true, nil
}
