import pytest

from support.provider import Provider
from support.temporal import BINARY, WHY_SKIPPED, Server, Worker, free_port
from surestep import UsageError


def test_a_request_rate_is_refused(batch, texts):
    texts("a")
    with pytest.raises(UsageError, match="--rpm cannot be kept with --temporal"):
        batch("--temporal", f"127.0.0.1:{free_port()}", "--rpm", "60")


@pytest.mark.skipif(BINARY is None, reason=WHY_SKIPPED)
def test_the_budget_holds_row_by_row_and_the_batch_goes_on(batch, texts, lines, tmp_path):
    texts("a", "b", "b")
    with (
        Provider([{"loud": "X"}], repeat=True) as provider,
        Server(tmp_path) as server,
        Worker(server.address, "surestep", tmp_path / "worker.log").ready(),
    ):
        flags = ["--temporal", server.address, "--model", "openai/test", "--api-base", provider.url]
        assert batch(*flags, "--budget", "tokens=30")[0] == 1
        assert [line["status"] for line in lines()] == ["completed", "failed", "failed"]
        assert batch(*flags)[0] == 0
        (tmp_path / "out.jsonl").unlink()
        assert batch(*flags)[0] == 0
        assert [line["structured"] for line in lines()] == [{"loud": "X"}] * 3
        assert len(provider.requests) == 6

        assert batch(*flags, "--fresh", "--max-rows", "1")[0] == 0 and len(provider.requests) == 8
        (tmp_path / "first.md").write_text("Edited")
        with pytest.raises(UsageError, match=r"3 rows have run before.* pass --fresh"):
            batch(*flags)
        assert batch(*flags, "--fresh")[0] == 0 and len(provider.requests) == 14
