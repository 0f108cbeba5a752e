"""The claims of PostgreSQL, tried on the real thing. `slow_claims` has the other servers."""

import pytest
from hazards.live.claim_trials import Samples, contradictions
from support import tools


@pytest.mark.parametrize("provider", ["postgresql", "vault", "consul", "kubernetes"])
def test_each_claim_has_a_sample_or_a_reason_why_not(provider):
    samples = Samples(provider)
    wanted = {name: len(claims) or 1 for name, claims in samples.claims.items()}
    assert samples.untried <= wanted.keys()
    tried = {name: count for name, count in wanted.items() if name not in samples.untried}
    assert {name: len(each) for name, each in samples.by_type.items()} == tried


@pytest.mark.tools
@pytest.mark.live
def test_postgres_does_what_the_claims_say(project, postgres):
    project.env |= postgres
    found = contradictions(project, Samples("postgresql"), tools.launchers())
    assert not found, "\n".join(found)
