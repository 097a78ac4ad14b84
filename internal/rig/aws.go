package rig

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// AWSAccount is the id of the account that moto serves.
const AWSAccount = "123456789012"

const (
	awsRegion = "us-east-1"
	awsKey    = "test"
)

//go:embed moto_server.py
var motoServer string

// AWS is a running moto, which stands in for S3, DynamoDB and the other AWS services.
type AWS struct {
	// Endpoint is the URL of every service.
	Endpoint string

	scratch *scratch
	process *process
	buckets atomic.Int64
}

// NewAWS starts an empty moto.
func NewAWS() (*AWS, error) { return newAWS("") }

// newAWS runs the Python code patch before the server, with env added to their environment.
func newAWS(patch string, env ...string) (*AWS, error) {
	bin, err := ToolMoto.Install()
	if err != nil {
		return nil, err
	}
	a := new(AWS)
	if a.scratch, err = newScratch(); err != nil {
		return nil, err
	}
	portFile := a.scratch.path("port")
	cmd := exec.Command(filepath.Join(bin, "python"), "-I", "-c", motoGlue+patch+motoServer, portFile)
	cmd.Env = slices.Concat(isolatedAWSEnv(), []string{"TMPDIR=" + a.scratch.dir, "MOTO_DISABLE_GLOBAL_CORS=true"}, env)
	a.process, err = serve(cmd, a.scratch.path("log"), syscall.SIGKILL, func() error {
		port, err := os.ReadFile(portFile)
		a.Endpoint = fmt.Sprintf("http://%s:%s", loopback, port)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, a.scratch.remove())
	}
	return a, nil
}

// StartAWS starts a moto that lasts as long as the test.
func StartAWS(tb testing.TB) *AWS {
	tb.Helper()
	a, err := NewAWS()
	check(tb, err)
	closeAfter(tb, a)
	return a
}

// SharedAWS returns a moto for a whole test package.
func SharedAWS() *Shared[*AWS] { return share(NewAWS) }

// Close ends the server and discards its data.
func (a *AWS) Close() error {
	a.process.kill()
	return a.scratch.remove()
}

// Env returns the variables that point a process at this server.
func (a *AWS) Env() []string { return append(isolatedAWSEnv(), "AWS_ENDPOINT_URL="+a.Endpoint) }

// isolatedAWSEnv keeps an SDK from the developer's own account and from any metadata service.
func isolatedAWSEnv() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + awsKey,
		"AWS_SECRET_ACCESS_KEY=" + awsKey,
		"AWS_SESSION_TOKEN=",
		"AWS_REGION=" + awsRegion,
		"AWS_DEFAULT_REGION=" + awsRegion,
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
		"SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true",
	}
}

// Config returns an SDK configuration for this server. It reads nothing from the environment.
func (a *AWS) Config() aws.Config {
	return aws.Config{
		Region:       awsRegion,
		Credentials:  credentials.NewStaticCredentialsProvider(awsKey, awsKey, ""),
		BaseEndpoint: aws.String(a.Endpoint),
	}
}

// S3 returns a client of this server.
func (a *AWS) S3() *s3.Client { return s3.NewFromConfig(a.Config()) }

// Log returns the server's output, which has a line for each request.
func (a *AWS) Log() string { return a.process.log() }

// NewBucket creates an empty bucket and returns its name.
func (a *AWS) NewBucket(tb testing.TB) string {
	tb.Helper()
	name := fmt.Sprintf("bucket-%d", a.buckets.Add(1))
	_, err := a.S3().CreateBucket(tb.Context(), &s3.CreateBucketInput{Bucket: &name})
	check(tb, err)
	return name
}

// Download copies the objects under the folder prefix ("" for all) into a new directory, which then
// stands for s3://bucket/prefix. DuckDB can read that without downloading its S3 extension.
func (a *AWS) Download(tb testing.TB, bucket, prefix string) string {
	tb.Helper()
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	dir, client := tb.TempDir(), a.S3()
	pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(tb.Context())
		check(tb, err)
		for _, object := range page.Contents {
			path := filepath.Join(dir, strings.TrimPrefix(*object.Key, prefix))
			check(tb, downloadObject(tb.Context(), client, bucket, *object.Key, path))
		}
	}
	return dir
}

func downloadObject(ctx context.Context, client *s3.Client, bucket, key, path string) error {
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return fmt.Errorf("download %s: %w", key, err)
	}
	defer object.Body.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, object.Body)
	return errors.Join(err, file.Close())
}
