package config

import (
	"testing"
	"time"
)

const serverUUID = "3E11FA47-71ca-11e1-9e33-c80aa9429562"

func TestStart(t *testing.T) {
	noon := Start{Kind: StartTime, Time: time.Date(2024, 4, 1, 12, 0, 0, 0, time.UTC)}
	at := func(position string) Start { return Start{Kind: StartPosition, Position: position} }
	for text, want := range map[string]Start{
		"Latest":                     {Kind: StartLatest},
		"EARLIEST":                   {Kind: StartEarliest},
		"2024-04-01T12:00:00Z":       noon,
		"2024-04-01t12:00:00.000z":   noon,
		"2024-04-01 14:00:00+02:00":  noon,
		"2024-04-01 07:00:00 -0500":  noon,
		"2024-04-01 12:00 UTC":       noon,
		"mysql-bin.000003, 154":      at("mysql-bin.000003,154"),
		serverUUID + ":1-5:7":        at(serverUUID + ":1-5:7"),
		serverUUID + ":1:my_tag:2-3": at(serverUUID + ":1:my_tag:2-3"),
		"0-1-100, 1-2-5":             at("0-1-100,1-2-5"),
		"1000-1-5":                   at("1000-1-5"),
		"2024-1-5,":                  at("2024-1-5"),

		`"` + serverUUID + `:1,\n` + serverUUID + `:t:2"`: at(serverUUID + ":1," + serverUUID + ":t:2"),
	} {
		t.Run(text, func(t *testing.T) {
			wantEqual(t, mustParse(t, withKeys("start: "+text, "mode: cdc")).Sources[0].Start, want)
		})
	}
}

func TestStartFaults(t *testing.T) {
	const nowhere = "not a place in the log"
	for text, want := range map[string]string{
		"2024-04-01":              "ambiguous; write 2024-04-01T00:00:00Z",
		"2024-04-01 12:30:00":     "ambiguous; write 2024-04-01T12:30:00Z",
		"2024-11-15":              "MariaDB GTID, put a comma after it",
		"2024-04-01 12:00:00 CST": nowhere,
		"2024-02-30T00:00:00Z":    nowhere,
		"01-04-2024":              nowhere,
		"1711972800":              nowhere,
		"binlog.000001":           nowhere,
		"binlog.000001:4":         nowhere,
		"binlog.000001,0":         nowhere,
		serverUUID:                nowhere,
		serverUUID + ":0":         nowhere,
		serverUUID + ":1:tag":     nowhere,
		serverUUID + ":1,0-1-5":   nowhere,
	} {
		t.Run(text, func(t *testing.T) {
			_, err := Parse([]byte(withKeys("start: "+text, "mode: cdc")), "f")
			wantError(t, err, 5, want)
		})
	}
}

func TestStartLatestSuitsEveryMode(t *testing.T) {
	s := mustParse(t, withKeys("mode: Snapshot + CDC", "start: latest")).Sources[0]
	wantEqual(t, s.Mode, ModeSnapshotCDC)
	wantEqual(t, s.Start, Start{Kind: StartLatest})
}
