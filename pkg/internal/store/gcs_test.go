package store_test

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/store/gcs"
)

func openGCS(t *testing.T, location, credentials string) store.Store {
	t.Helper()
	t.Setenv("STORAGE_EMULATOR_HOST", store.CloudStorage.Get(t).Endpoint)
	s, err := gcs.Open(t.Context(), location, config.NewSecret(credentials))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestContractOnCloudStorage(t *testing.T) {
	server := store.CloudStorage.Get(t)
	for name, rule := range store.Rules() {
		if !strings.Contains(name, "lease") {
			t.Run(name, func(t *testing.T) {
				location := "gs://" + server.NewBucket(t) + "/out"
				rule(t, openGCS(t, location, server.Credentials), openGCS(t, location, server.Credentials))
			})
		}
	}
}

func TestCloudStorageNamesWhatIsWrong(t *testing.T) {
	server := store.CloudStorage.Get(t)
	for phrase, s := range map[string]store.Store{
		"no such bucket":    openGCS(t, "gs://"+strings.ToLower(rand.Text()), server.Credentials),
		"refused by Google": openGCS(t, "gs://"+server.NewBucket(t), server.WrongCredentials(t)),
	} {
		_, err := s.List(t.Context(), "", 0)
		if err == nil || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "PRIVATE KEY") {
			t.Errorf("got error %v, want one with %q", err, phrase)
		}
	}
}
