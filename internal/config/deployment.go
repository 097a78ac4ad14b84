package config

import (
	"io/fs"
	"regexp"
	"strings"
)

// ParseForDeployment is Parse for a config that will run on Lambda. It refuses
// what cannot go there, and also returns the text to send: one that parses to an
// equal Config in any environment, and has no comments.
func ParseForDeployment(data []byte, name string) (*Config, []byte, error) {
	c, text, err := parseForDeployment(data)
	return c, text, inFile(err, name)
}

func parseForDeployment(data []byte) (*Config, []byte, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, nil, err
	} else if isFlinkJob(text) {
		return nil, nil, undeployableJob()
	}
	c, root, err := parseOwn(text)
	if err != nil {
		return nil, nil, err
	}
	if err := c.checkDeployable(root); err != nil {
		return nil, nil, err
	}
	frozen, err := freeze(root, c)
	if err != nil {
		return nil, nil, err
	}
	return c, frozen, nil
}

// checkDeployable takes the tree that c was read from, for its line numbers.
func (c *Config) checkDeployable(root node) error {
	lake, _ := root.child("lake")
	if strings.HasPrefix(c.Lake, "hdfs://") {
		return lake.fault("a deployment cannot reach HDFS, since its functions have neither Hadoop's configuration nor a login", "give s3://bucket/prefix")
	} else if !strings.HasPrefix(c.Lake, "s3://") {
		return lake.fault("a deployment cannot use a directory, since a function's disk does not last", "give s3://bucket/prefix")
	}
	if !c.AWS.ExistingBucket && !regexp.MustCompile(`^s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](/|$)`).MatchString(c.Lake) {
		return lake.fault("S3 would not create a bucket of this name", "use 3 to 63 lower-case letters, digits, dots and dashes")
	}
	if path := strings.TrimRight(strings.TrimPrefix(c.Lake, "s3://"), "/"); !fs.ValidPath(path) {
		return lake.fault("the prefix has an empty, . or .. part, so every run would fail", "write it like s3://bucket/ods/erp")
	}
	sources, _ := root.child("sources")
	for i, source := range c.Sources {
		if source.URL.Scheme == Snowplow && !strings.HasPrefix(source.URL.Archive, "s3://") {
			url, _ := sources.children[i].child("url")
			return url.fault("a deployment cannot read a directory", "give snowplow+s3://bucket/prefix")
		}
		if err := source.checkNoSecrets(sources.children[i]); err != nil {
			return err
		}
	}
	targets, _ := root.child("targets")
	for i, target := range c.Targets {
		n := targets.children[i]
		if key, secret := target.options().secret(); secret.Reveal() != "" {
			at, _ := n.child(key)
			return at.fault(literalSecret, storeSecret)
		} else if err := target.options().deployable(n); err != nil {
			return err
		}
	}
	return nil
}

const (
	literalSecret = "a deployment refuses a secret that is in the config or comes from a variable, since it would travel in the functions' code"
	storeSecret   = "store it, and write secretsmanager:NAME or ssm:/PATH in its place"
)

func (s *Source) checkNoSecrets(n node) error {
	if s.URL.Password.Reveal() != "" {
		at, ok := n.child("password")
		if !ok {
			at, _ = n.child("url")
		}
		return at.fault(literalSecret, storeSecret+`; RDS also takes "password: iam"`)
	}
	if s.Snapshot.URL != nil && s.Snapshot.URL.Password.Reveal() != "" {
		snapshot, _ := n.child("snapshot")
		at, _ := snapshot.child("url")
		return at.fault(literalSecret, storeSecret+", or leave it out to use the source's password")
	}
	if s.HashKey.Reveal() != "" {
		at, _ := n.child("hash_key")
		return at.fault(literalSecret, storeSecret)
	}
	return nil
}
