// Package awsconf loads the AWS configuration, and knows the remedies for the
// failures that every AWS service shares.
package awsconf

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// A VPC without the right endpoint drops packets, which must end in an error
// and not in a hang.
const (
	dialTimeout  = 10 * time.Second
	replyTimeout = 2 * time.Minute
)

// Load reads the SDK's default chain. It sends no request.
func Load(ctx context.Context) (aws.Config, error) {
	client := awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = dialTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			// The SDK keeps ten, and would shake hands anew for most requests of a burst.
			t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = replyTimeout, t.MaxIdleConns
		})
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithHTTPClient(client),
		config.WithDefaultRegion("us-east-1"),
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return aws.Config{}, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if cfg.Credentials != nil {
		cfg.Credentials = markedProvider{cfg.Credentials}
	}
	return cfg, nil
}

// markedProvider gives a type to a failure that the SDK reports only as text.
type markedProvider struct {
	aws.CredentialsProvider
}

func (p markedProvider) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := p.CredentialsProvider.Retrieve(ctx)
	if err != nil && ctx.Err() == nil {
		err = &credentialsError{cause: err}
	}
	return credentials, err
}

// credentialsError does not unwrap, or a refusal by STS would be taken for
// one by the service that was being called.
type credentialsError struct {
	cause error
}

func (e *credentialsError) Error() string {
	return "no AWS credentials (" + e.cause.Error() + ")"
}

// Code returns the service's error code, or "" if err is not its reply.
func Code(err error) string {
	var reply smithy.APIError
	if errors.As(err, &reply) {
		return reply.ErrorCode()
	}
	return ""
}

// Status returns the HTTP status in err, or zero.
func Status(err error) int {
	var reply *smithyhttp.ResponseError
	if errors.As(err, &reply) {
		return reply.HTTPStatusCode()
	}
	return 0
}

// Explain cuts an SDK error down to its cause and adds a remedy: its own for
// credentials and the network, else the caller's. With neither it returns err.
func Explain(err error, remedy string) error {
	var (
		credentials *credentialsError
		reply       smithy.APIError
		send        *smithyhttp.RequestSendError
	)
	switch {
	case errors.As(err, &credentials):
		return fmt.Errorf("%w: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run `aws sso login`", credentials)
	case errors.As(err, &reply):
		switch reply.ErrorCode() {
		case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken",
			"UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException":
			remedy = "the AWS credentials are wrong or have expired; renew them, and check them with `aws sts get-caller-identity`"
		case "RequestTimeTooSkewed":
			remedy = "set this machine's clock"
		}
		if remedy != "" {
			return fmt.Errorf("%w: %s", reply, remedy)
		}
	case errors.As(err, &send) && !errors.Is(err, context.Canceled):
		return fmt.Errorf("cannot reach the endpoint (%w): check the network, AWS_REGION and AWS_ENDPOINT_URL; "+
			"a VPC needs an endpoint for the service", send.Err)
	}
	return err
}
