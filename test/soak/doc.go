// Package soak strikes real freshet processes with seeded faults, while their
// sources are being written to and altered. docs/soak.md describes it.
package soak
