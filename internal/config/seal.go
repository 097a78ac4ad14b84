package config

// Seal hides a Config in the public type that embeds it. Its method is unexported, so only Open and Sealed reach inside.
type Seal struct{ config *Config }

type sealed interface{ seal() *Seal }

func (s *Seal) seal() *Seal { return s }

// Sealed returns a new T with c inside.
func Sealed[T any, P interface {
	*T
	sealed
}](c *Config) *T {
	outer := new(T)
	P(outer).seal().config = c
	return outer
}

// Open returns what is inside. A zero value has a config with no lake, which every job refuses.
func Open(outer sealed) *Config {
	if c := outer.seal().config; c != nil {
		return c
	}
	return newConfig()
}
