package config

import (
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"unique"
)

const hidden = "[hidden]"

// Secret is a password or key that cannot be printed, logged or marshalled by
// accident. The zero Secret is empty, and Secrets compare with ==.
type Secret struct {
	// fmt skips the methods of a value in an unexported field and prints its
	// insides. A handle's insides are only an address.
	value unique.Handle[string]
	vault Vault
	name  string
}

// Vault says where a secret is kept, if it is not in the config itself.
type Vault string

// The vaults. IAM is no store: RDS takes a signed token in the place of a password.
const (
	SecretsManager Vault = "secretsmanager"
	SSM            Vault = "ssm"
	IAM            Vault = "iam"
)

// NewSecret wraps a secret's own text.
func NewSecret(value string) Secret {
	if value == "" {
		return Secret{}
	}
	return Secret{value: unique.Make(value)}
}

// parseSecret does not repeat a malformed reference, which may be a password that only looks like one.
func parseSecret(text string) (Secret, error) {
	prefix, name, hasName := strings.Cut(text, ":")
	secret := Secret{vault: Vault(strings.ToLower(prefix)), name: name}
	switch {
	case secret.vault == IAM && !hasName:
	case secret.vault == SecretsManager && hasName:
		if valid, _ := regexp.MatchString(`^(arn:\S+|[\w/+=.@!-]+)$`, name); !valid {
			return Secret{}, &Error{Cause: "what follows secretsmanager: is no secret's name or ARN", Remedy: "write it as in secretsmanager:prod/erp"}
		}
	case secret.vault == SSM && hasName:
		if valid, _ := regexp.MatchString(`^(arn:\S+|/[\w/.-]+)$`, name); !valid {
			return Secret{}, &Error{Cause: "what follows ssm: is no parameter's path or ARN", Remedy: "write it as in ssm:/prod/erp"}
		}
	default:
		return NewSecret(text), nil
	}
	return secret, nil
}

// Reference says where the secret is kept, and under what name. The vault is empty for one that the config holds.
func (s Secret) Reference() (Vault, string) { return s.vault, s.name }

// Reveal returns the secret itself, and nothing for a reference.
func (s Secret) Reveal() string {
	if s == (Secret{}) || s.vault != "" {
		return ""
	}
	return s.value.Value()
}

// String returns a placeholder.
func (Secret) String() string { return hidden }

// GoString returns a placeholder.
func (Secret) GoString() string { return hidden }

// Format prints a placeholder for every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hidden) }

// LogValue returns a placeholder.
func (Secret) LogValue() slog.Value { return slog.StringValue(hidden) }

// MarshalJSON returns a placeholder.
func (Secret) MarshalJSON() ([]byte, error) { return []byte(`"` + hidden + `"`), nil }
