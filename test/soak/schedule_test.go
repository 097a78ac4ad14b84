package soak

import (
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"slices"
	"strings"
)

// job is a command that a fault can strike.
type job string

const (
	syncJob     job = "sync"
	captureJob  job = "capture"
	snapshotJob job = "snapshot"
	loadJob     job = "load"
	maintainJob job = "maintain"
	verifyJob   job = "verify"
	eraseJob    job = "erase"
)

// step is one fault.
type step struct {
	kind
	job  job
	onS3 bool
	// moment is how far into its job the fault strikes, from 0 to 1.
	moment float64
	// seed gives the fault's particulars, and those of its commands.
	seed uint64
}

func (s step) String() string {
	return fmt.Sprintf("%s, %.0f%% into %s, on S3: %t", s.name, 100*s.moment, s.job, s.onS3)
}

func seeded(seed uint64, purpose string) *rand.Rand {
	return rand.New(rand.NewPCG(seed, crc64.Checksum([]byte(purpose), crc64.MakeTable(crc64.ISO))))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func coin(random *rand.Rand) bool { return random.IntN(2) == 0 }

func chosenKinds(list string) (chosen []kind, _ error) {
	all := allKinds()
	if list == "" {
		return all, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(all, func(k kind) bool { return k.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no kind of fault %q; docs/soak.md lists them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// schedule opens with each kind that is not slow, and a kill of each job. A count of zero gives only that.
func schedule(seed uint64, source string, kinds []kind, count int) (steps []step) {
	random := seeded(seed, source+" faults")
	draw := func(k kind, j job) step {
		return step{kind: k, job: j, onS3: k.place == onS3 || k.place == anywhere && coin(random), moment: random.Float64(), seed: random.Uint64()}
	}
	var weighted []kind
	for _, k := range kinds {
		weighted = append(weighted, slices.Repeat([]kind{k}, k.weight)...)
		switch {
		case k.name == "kill":
			for _, j := range slices.Compact(slices.Clone(k.jobs)) {
				steps = append(steps, draw(k, j))
			}
		case !k.slow || count > 0:
			steps = append(steps, draw(k, pick(random, k.jobs...)))
		}
	}
	random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	if count == 0 {
		return steps
	}
	for len(steps) < count {
		k := pick(random, weighted...)
		steps = append(steps, draw(k, pick(random, k.jobs...)))
	}
	return steps[:count]
}

// deal leaves one of so many sources its share of the faults that strike only a lake or a ledger.
func deal(steps []step, source, sources int) []step {
	storage := slices.DeleteFunc(allKinds(), func(k kind) bool { return k.place == anywhere })
	return slices.DeleteFunc(steps, func(s step) bool {
		i := slices.IndexFunc(storage, func(k kind) bool { return k.name == s.name })
		return i >= 0 && i%sources != source
	})
}
