package credential

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/store/awsconf"
)

// A VPC without the service's endpoint drops packets, which must not use up a whole invocation.
const patience = 15 * time.Second

func read(ctx context.Context, cfg aws.Config, vault config.Vault, name string) (string, error) {
	if parsed, err := arn.Parse(name); err == nil {
		cfg.Region = parsed.Region
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fetch, action := readSecret, "secretsmanager:GetSecretValue"
	if vault == config.SSM {
		fetch, action = readParameter, "ssm:GetParameter"
	}
	text, err := fetch(limited, cfg, name)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return "", fmt.Errorf("no answer in %s; a VPC with no route out needs the interface endpoint for %s in %s", patience, vault, cfg.Region)
	}
	remedy := ""
	switch awsconf.Code(err) {
	case "ResourceNotFoundException", "ParameterNotFound":
		remedy = "check its name, and that it is in " + cfg.Region + "; for another region give its ARN"
	case "AccessDeniedException", "DecryptionFailure":
		remedy = "allow " + action + " on it, and kms:Decrypt on its key if that is your own"
	}
	return text, awsconf.Explain(err, remedy)
}

func readSecret(ctx context.Context, cfg aws.Config, name string) (string, error) {
	reply, err := secretsmanager.NewFromConfig(cfg).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &name})
	if err != nil {
		return "", err
	}
	return aws.ToString(reply.SecretString), nil
}

func readParameter(ctx context.Context, cfg aws.Config, name string) (string, error) {
	reply, err := ssm.NewFromConfig(cfg).GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: new(true)})
	if err != nil || reply.Parameter == nil {
		return "", err
	}
	return aws.ToString(reply.Parameter.Value), nil
}
