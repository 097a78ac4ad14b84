"""Has moto execute state machines. It runs before moto_server.py, in the same interpreter."""

import copy
import functools
import os

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError
from moto.core.config import default_user_config
from moto.stepfunctions import models as stored
from moto.stepfunctions.parser.asl.component.common.error_name.custom_error_name import CustomErrorName
from moto.stepfunctions.parser.asl.component.common.error_name.failure_event import FailureEvent
from moto.stepfunctions.parser.asl.component.common.path import result_path
from moto.stepfunctions.parser.asl.component.state.exec.execute_state import ExecutionState
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from moto.stepfunctions.parser.asl.component.state.exec.state_task.state_task_lambda import StateTaskLambda
from moto.stepfunctions.parser.asl.eval.environment import Environment
from moto.stepfunctions.parser.asl.utils import json_path
from moto.stepfunctions.parser.models import stepfunctions_parser_backends


def execute_machines() -> None:
    default_user_config["stepfunctions"]["execute_state_machine"] = True
    # CloudFormation would otherwise create machines in the backend that executes nothing.
    stored.stepfunctions_backends = stepfunctions_parser_backends

    def clone(machine: stored.StateMachine, _memo: dict[int, object]) -> stored.StateMachine:
        """Leaves out earlier executions' locks, which cannot be copied."""
        return copy.copy(machine)

    setattr(stored.StateMachine, "__deepcopy__", clone)


def invoke_through(router: str) -> None:
    """Sends Lambda tasks to the router, and names Lambda's refusals as Step Functions does."""
    patient = Config(parameter_validation=False, retries={"total_max_attempts": 1}, read_timeout=1000, max_pool_connections=50)
    client = boto3.client("lambda", endpoint_url=router, config=patient)
    setattr(lambda_eval_utils, "boto_client_for", lambda **_: client)
    describe = StateTaskLambda._from_error

    def from_error(task: StateTaskLambda, env: Environment, ex: Exception) -> FailureEvent:
        failure = describe(task, env, ex)
        if isinstance(ex, ClientError):
            name = "Lambda." + ex.response["Error"]["Code"]
            failure.error_name = CustomErrorName(name)
            failure.event_details["lambdaFunctionFailedEventDetails"]["error"] = name
        return failure

    setattr(StateTaskLambda, "_from_error", from_error)


def count_retries_by_visit() -> None:
    """moto keeps one count for a whole execution, so a loop or a Map would use up a state's retries."""
    evaluate = ExecutionState._eval_state

    def eval_state(state: ExecutionState, env: Environment) -> None:
        shared = env.heap
        env.heap = dict(shared)
        try:
            evaluate(state, env)
        finally:
            env.heap = shared

    setattr(ExecutionState, "_eval_state", eval_state)


def parse_paths_once() -> None:
    """Each parse of a JSONPath would generate the parser's tables again."""
    for module in json_path, result_path:
        setattr(module, "parse", functools.cache(module.parse))


execute_machines()
parse_paths_once()
invoke_through(os.environ["FRESHET_RIG_ROUTER"])
count_retries_by_visit()
