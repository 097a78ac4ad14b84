package config

import "time"

// AWS holds the settings under the aws key. All but DynamoDBTable matter only
// to a deployment, which takes a zero value for its default; docs/deployment.md
// lists those.
type AWS struct {
	// DynamoDBTable receives the offsets' copy, stats and run history. When it
	// is empty a deployment makes a table, and the CLI uses files in the lake.
	DynamoDBTable string
	// Stack is the CloudFormation stack's name.
	Stack string
	// Schedule is the time between two captures of a source.
	Schedule time.Duration
	// Paused turns the schedules off.
	Paused bool
	// AlarmTopic is the ARN of an SNS topic that exists.
	AlarmEmail, AlarmTopic string
	// ExistingBucket says that the lake's bucket is not the stack's to create.
	ExistingBucket bool
	// KMSKey is the ARN of the key of the lake and the DynamoDB table.
	KMSKey           string
	Tags             map[string]string
	LogRetentionDays int
	Architecture     Architecture
	Maintain         Maintain
	// Defaults stand in for what a source's or a target's own aws key leaves out.
	Defaults Function
}

// Maintain holds the settings of the one function that maintains every source.
type Maintain struct {
	// Schedule is the time between two runs.
	Schedule time.Duration
	MemoryMB int
	Timeout  time.Duration
}

// Architecture is the processor that the functions are built for.
type Architecture string

// The architectures. ARM64 is the default.
const (
	ARM64 Architecture = "arm64"
	AMD64 Architecture = "x86_64"
)

// Function holds the settings under a source's or a target's own aws key. A
// zero value means as in AWS.Defaults.
type Function struct {
	MemoryMB int
	Timeout  time.Duration
	// MaxLag is the lag that raises the alarm.
	MaxLag time.Duration
	// MaxRetainedGB is how much WAL PostgreSQL may keep for a source before the alarm is raised.
	MaxRetainedGB int
	// VPC has no ID when the config says none.
	VPC *VPC
}

// VPC places functions in a network that exists. It holds ids.
type VPC struct {
	ID      string
	Subnets []string
	// RouteTables are those of the subnets, which get the gateway endpoints.
	RouteTables []string
	// SecurityGroups are joined, besides the group that the stack makes.
	SecurityGroups []string
	// DatabaseSecurityGroups are opened to a source's functions, on its port.
	DatabaseSecurityGroups []string
	// ExistingEndpoints are the services that the subnets reach already.
	ExistingEndpoints []Endpoint
}

// Endpoint is an AWS service that functions call, as its VPC endpoint names it.
type Endpoint string

// The endpoints. AllEndpoints stands for each of the others.
const (
	AllEndpoints           Endpoint = "all"
	S3Endpoint             Endpoint = "s3"
	DynamoDBEndpoint       Endpoint = "dynamodb"
	SecretsManagerEndpoint Endpoint = "secretsmanager"
	SSMEndpoint            Endpoint = "ssm"
	GlueEndpoint           Endpoint = "glue"
)
