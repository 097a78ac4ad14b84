package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"golang.org/x/sync/errgroup"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/internal/store/awsconf"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// stack is a deployment's functions.
type stack struct {
	client *lambda.Client
	name   string
	// functions has their names by their descriptions.
	functions map[string]string
}

func askFunctions(ctx context.Context, cfg *settings.Config, only string) ([]job.Finding, error) {
	sources, err := cfg.ChosenSources(only)
	if err != nil {
		return nil, err
	}
	var sheets []*exam.Sheet
	for _, source := range sources {
		sheets = append(sheets, &exam.Sheet{Source: source.ID})
	}
	for _, t := range cfg.Targets {
		sheets = append(sheets, &exam.Sheet{Target: t.ID})
	}
	s, err := findStack(ctx, cmp.Or(cfg.AWS.Stack, deployed.DefaultStack))
	if err != nil {
		return nil, err
	}
	var all errgroup.Group
	all.SetLimit(4)
	for _, sheet := range sheets {
		all.Go(func() error {
			sheet.Fail(exam.Function, s.ask(ctx, sheet))
			return ctx.Err()
		})
	}
	if err := all.Wait(); err != nil {
		return nil, err
	}
	var findings []job.Finding
	for _, sheet := range sheets {
		findings = slices.Concat(findings, sheet.Findings)
	}
	return findings, nil
}

// findStack goes by the functions' own settings, since a stack's outputs have other names in each app that uses the construct.
func findStack(ctx context.Context, name string) (*stack, error) {
	account, err := awsconf.Load(ctx)
	if err != nil {
		return nil, err
	}
	s := &stack{name: name, functions: map[string]string{}}
	// A function may take longer to reply than other requests are given.
	s.client = lambda.NewFromConfig(account, func(o *lambda.Options) { o.HTTPClient = awshttp.NewBuildableClient() })
	for pages := lambda.NewListFunctionsPaginator(s.client, &lambda.ListFunctionsInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("find the deployed functions: %w", explain(err, "lambda:ListFunctions"))
		}
		for _, f := range page.Functions {
			if f.Environment != nil && f.Environment.Variables[deployed.EnvStack] == name && f.Description != nil {
				s.functions[*f.Description] = *f.FunctionName
			}
		}
	}
	if len(s.functions) == 0 {
		return nil, fmt.Errorf("%s has no function of stack %s; run cdk deploy, or check aws.stack, AWS_REGION and AWS_PROFILE", account.Region, name)
	}
	return s, nil
}

// ask puts the findings of a source's or a target's function on its sheet.
func (s *stack) ask(ctx context.Context, sheet *exam.Sheet) error {
	description := deployed.Description("capture", sheet.Source)
	if sheet.Target != "" {
		description = deployed.Description("load", sheet.Target)
	}
	name, found := s.functions[description]
	if !found {
		return change.NewFault("stack "+s.name+" has no function for it", "run cdk deploy with this config")
	}
	reply, err := s.client.Invoke(ctx, &lambda.InvokeInput{FunctionName: &name, Payload: []byte(`{"doctor": {}}`)})
	if err != nil {
		return fmt.Errorf("invoke %s: %w", name, explain(err, "lambda:InvokeFunction on it"))
	}
	if reply.FunctionError != nil {
		failure := struct{ ErrorMessage string }{ErrorMessage: *reply.FunctionError}
		_ = json.Unmarshal(reply.Payload, &failure) // A process that died may leave no JSON.
		return fmt.Errorf("%s failed: %s", name, failure.ErrorMessage)
	}
	var findings []job.Finding
	if err := json.Unmarshal(reply.Payload, &findings); err != nil || len(findings) == 0 || findings[0].Verdict == "" {
		return change.NewFault(name+" did not reply with findings", "run cdk deploy with this version of Freshet")
	}
	sheet.Pass(exam.Function, name+" made these checks")
	sheet.Findings = append(sheet.Findings, findings...)
	return nil
}

func explain(err error, action string) error {
	if awsconf.Code(err) == "AccessDeniedException" {
		return awsconf.Explain(err, "allow "+action)
	}
	return awsconf.Explain(err, "")
}
