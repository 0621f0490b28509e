"""A file for each rule, named for what it checks. Rules run last, and only read what is known by then."""

from surestep.check.rules.bad_attachment import check_attachments
from surestep.check.rules.bad_example import check_examples
from surestep.check.rules.bad_shot import check_shots
from surestep.check.rules.bad_tool import check_tool_sources
from surestep.check.rules.hidden_name import check_hidden_names
from surestep.check.rules.lost_set import check_sets
from surestep.check.rules.model_params import check_params
from surestep.check.rules.never_set import check_reads
from surestep.check.rules.plain_text import check_descriptions, check_plain_text
from surestep.check.rules.provider_limit import check_provider_limits
from surestep.check.rules.sandboxed import check_sandbox
from surestep.check.rules.step_limit import check_step_limit
from surestep.check.rules.unbounded_loop import check_loops
from surestep.check.rules.unlisted_model import check_models
from surestep.check.rules.unreachable_step import check_reach
from surestep.check.rules.unsent_argument import check_arguments
from surestep.check.rules.written_schemas import check_schemas

PROGRAM_RULES = (
    check_attachments,
    check_descriptions,
    check_examples,
    check_hidden_names,
    check_params,
    check_provider_limits,
    check_sandbox,
    check_schemas,
    check_tool_sources,
)
"""Each takes the compiled program and a `Log`."""

FLOW_RULES = (
    check_arguments,
    check_loops,
    check_models,
    check_plain_text,
    check_reach,
    check_reads,
    check_sets,
    check_shots,
    check_step_limit,
)
"""Each takes the analysis of every workflow file, the root's last, and a `Log`."""
