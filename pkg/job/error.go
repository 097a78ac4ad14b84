package job

import "strconv"

// ConfigError is a fault in a configuration or in a job's options, which trying
// again will not mend. It never holds a password or a hash key.
type ConfigError struct {
	// File is empty when the fault is not in a file.
	File string
	// Line counts from 1, and is 0 when no one line is at fault.
	Line int
	// Cause says what is wrong, and Remedy what to do about it.
	Cause, Remedy string
}

// Error returns "file:line: cause; remedy".
func (e *ConfigError) Error() string {
	text := e.Cause
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	switch {
	case e.File != "" && e.Line > 0:
		return e.File + ":" + strconv.Itoa(e.Line) + ": " + text
	case e.File != "":
		return e.File + ": " + text
	case e.Line > 0:
		return "line " + strconv.Itoa(e.Line) + ": " + text
	}
	return text
}
