import json

import pytest

from durcut.harness._conform.log import parse_log

# A FUA write and a read at p, then a failover to q, which reads the write back.
RUN = """
p          MatchA    {"ballot":1,"members":["p","b"],"primary":"p"}
matchmaker MatchB    {"ballot":1,"prior":[]}
p          P1a       {"ballot":1}
b          P1b       {"ballot":1,"copy":[0,0]}
p          Reconfig  {"ballot":1,"copy":[0,0]}
b          Join      {"ballot":1,"index":0}
p          Serve     {"ballot":1,"acks":{"b":0}}
p          Invoke {"ballot":1,"id":1,"index":1,"op":"write","block":7,"value":"x","flags":["fua"]}
p          Execute   {"id":1}
b          Replicate {"ballot":1,"index":1,"block":7,"value":"x"}
p          Respond   {"id":1,"acks":{"b":1}}
q          MatchA    {"ballot":20,"members":["q","b"],"primary":"q"}
matchmaker MatchB    {"ballot":20,"prior":[1]}
q          P1a       {"ballot":20}
b          P1b       {"ballot":20,"copy":[1,1]}
q          Reconfig  {"ballot":20,"copy":[1,1],"answers":{"b":[1,1]}}
b          Join      {"ballot":20,"index":1}
q          Serve     {"ballot":20,"acks":{"b":1}}
q          Invoke    {"ballot":20,"id":"r","index":1,"op":"read","block":7}
q          Execute   {"id":"r","value":"x"}
q          Probe     {"ballot":20,"index":2}
b          Replicate {"ballot":20,"index":2}
q          Respond   {"id":"r","value":"x","acks":{"b":2}}
"""


class Sample:
    """The log above, to be edited. Each edit gives a new one."""

    def __init__(self, steps):
        self.steps = steps

    def _at(self, node, action, nth):
        key = (node, action)
        return [i for i, s in enumerate(self.steps) if (s["node"], s["action"]) == key][nth]

    def change(self, node, action, nth=0, **fields):
        at = self._at(node, action, nth)
        return Sample([*self.steps[:at], self.steps[at] | fields, *self.steps[at + 1 :]])

    def after(self, node, action, nth, *steps):
        at = self._at(node, action, nth) + 1
        return Sample([*self.steps[:at], *steps, *self.steps[at:]])

    def with_a_local_read(self):
        return Sample([*self.steps[:-3], self.steps[-1] | {"acks": {"b": 1}}])

    def lines(self, keep=lambda step: True):
        """A step that is not kept still uses up its seq."""
        seqs, numbered = {}, []
        for step in self.steps:
            seqs[step["node"]] = seqs.get(step["node"], 0) + 1
            numbered.append({"seq": seqs[step["node"]]} | step)
        return [json.dumps(s) for s in [{"durcut_protocol": 1, "f": 1}, *filter(keep, numbered)]]

    def text(self, keep=lambda step: True):
        return "\n".join(self.lines(keep)) + "\n"

    def log(self, keep=lambda step: True):
        return parse_log([("run", self.text(keep))])

    def files(self):
        """One for each node, with the later nodes first."""
        nodes = reversed(dict.fromkeys(step["node"] for step in self.steps))
        return {f"{n}.jsonl": self.text(lambda step, n=n: step["node"] == n) for n in nodes}


@pytest.fixture(scope="session")
def sample():
    rows = [line.split(maxsplit=2) for line in RUN.strip().splitlines()]
    return Sample([{"node": node, "action": what} | json.loads(rest) for node, what, rest in rows])
