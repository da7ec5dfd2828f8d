"""Every id and name in review/ means something, and every finding has its story."""

import pytest

from durcut.harness._review import catalogue, graphs, manual, places, recorded, results

FINDINGS = catalogue.findings()
THESES = [thesis for paper in catalogue.papers() for thesis in paper.theses]


@pytest.fixture(scope="module")
def suite():
    return results.entries()


def test_every_finding_and_paper_is_there():
    series = {"R": 12, "C": 7, "D": 2, "B": 3}
    ids = [f"{letter}{n}" for letter, count in series.items() for n in range(1, count + 1)]
    assert [finding.id for finding in FINDINGS] == ids
    assert {id for thesis in THESES for id in thesis.findings} == {*ids}
    papers = {paper.id for paper in catalogue.papers()}
    assert len(papers) == 5
    assert {id for finding in FINDINGS for id in finding.papers} == papers


def test_claims_exist_and_are_of_the_right_kind(suite):
    def expected(ids):
        return {suite[id].claim.expect for id in ids}

    for finding in FINDINGS:
        assert expected(finding.counterexamples) == {"refuted"}, finding.id
        assert expected(finding.repairs) == {"holds"}, finding.id
        assert {*finding.also} <= suite.keys()
    for thesis in THESES:
        assert expected(thesis.controls) <= {"refuted"}, thesis.says
        if thesis.standing == "none":
            assert thesis.remark and not thesis.evidence, thesis.says
        else:
            needed = "refuted" if thesis.standing == "differs" else "holds"
            assert needed in expected(thesis.evidence), thesis.says
            assert thesis.assumes and thesis.links, thesis.says


def test_each_link_leads_to_the_line_that_defines_its_name():
    for link in (link for each in (*FINDINGS, *THESES) for link in each.links):
        place = places.find(link)
        assert place, link
        if place.name:
            first = places.text_of(place.path).split("\n")[place.lines[0] - 1]
            assert place.name.rpartition(".")[2] in first, link


@pytest.mark.parametrize(
    "link", ["specs/dog/Dog.tla#Absent", "specs/dog/Absent.tla", "specs/../README.md", "specs"]
)
def test_a_link_to_nothing_is_not_found(link):
    assert places.find(link) is None


def test_each_finding_has_prose_a_summary_and_steps(suite):
    for finding in FINDINGS:
        assert len(manual.sections_of(finding)[0].text.split()) > 40, finding.id
        assert manual.readings_of(finding)[0].outcome, finding.id
        for id in finding.counterexamples:
            graph, kept = graphs.graph_of(suite[id]), recorded.read_counterexample(id)
            assert graph or kept, f"{id} needs `make release-record`"
            assert (graph or kept.diagram).steps, id


def test_a_verdict_agrees_with_the_manual():
    for finding in FINDINGS:
        says_wrong = any("wrong" in row.verdict for row in manual.readings_of(finding))
        assert says_wrong == (finding.verdict == "wrong"), finding.id


def test_each_arrow_leaves_its_sender_before_it_arrives():
    for id in (id for finding in FINDINGS for id in finding.counterexamples):
        if kept := recorded.read_counterexample(id):
            lanes, steps = kept.diagram.lanes, kept.diagram.steps
            assert "system" not in lanes, f"the cast of {id} does not know one of its actions"
            assert any(step.arrows for step in steps), id
            for number, step in enumerate(steps, 1):
                for arrow in step.arrows:
                    assert {arrow.source, arrow.target} <= {*lanes}
                    assert arrow.sent == number or (
                        arrow.sent < number and steps[arrow.sent - 1].lane == arrow.source
                    )


def test_in_r1_the_write_overtakes_the_promise():
    steps = recorded.read_counterexample("rollbaccine-r1-fence-on-ballot").diagram.steps
    arrows = {
        (arrow.label, arrow.source, arrow.target): (arrow.sent, number)
        for number, step in enumerate(steps, 1)
        for arrow in step.arrows
    }
    promised, _ = arrows["P1b", "b1", "p2"]
    _, applied = arrows["write 1", "p1", "b1"]
    assert promised < applied
    assert ("b1", "seenBallot", "2") in steps[promised - 1].changes
    assert ("b1", "copy.writeIndex", "1") in steps[applied - 1].changes
    assert arrows["ack", "b1", "p1"][0] == applied
    assert ("value 0", "p2", "client") in arrows
