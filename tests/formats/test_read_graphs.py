"""Node-link JSON and GraphML, as networkx and others write them."""

import json
from fractions import Fraction as F

import networkx as nx
import pytest

import markovgames as mg
from data_files import GRAPHML

EDGES = [
    {"source": "a", "target": "a", "probability": "5/6"},
    {"source": "a", "target": "b", "probability": "1/6"},
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="g.json", **options):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return mg.read(tmp_path / name, **options)

    return read


def time(chain, start=None, target=None):
    return mg.expected_time(chain, start, target, exact=True).value


@pytest.mark.parametrize("key", ["edges", "links"])
def test_what_networkx_writes(read, key):
    G = nx.DiGraph(start=(1, ("x", 2)))
    G.add_edge((1, ("x", 2)), (1, ("x", 2)), probability=5 / 6, duration=2, colour="red")
    G.add_edge((1, ("x", 2)), 7, probability=1 / 6)
    chain = read(nx.node_link_data(G, edges=key))
    assert list(chain.states) == list(G) and time(chain) == 11


@pytest.mark.parametrize(
    "data",
    [
        {"nodes": [{"id": "a"}, {"id": "b"}], "edges": EDGES},
        {"Nodes": ["a", "b"], "Links": EDGES},
        EDGES,
        {
            "nodes": ["a", "b"],
            "links": [{**e, "source": 0, "target": i} for i, e in enumerate(EDGES)],
        },
        [{"From": e["source"], "To": e["target"], "Prob": e["probability"]} for e in EDGES],
        {"multigraph": False, "edges": [{**EDGES[0], "probability": "1/6"}] * 5 + EDGES[1:]},
        {"directed": True, "edges": [{"source": "a", "target": t, "weight": 1} for t in "aaaaab"]},
        {
            "nodes": [{"name": "a"}, {"name": "b"}],
            "links": [{**e, "source": 0, "target": i, "cost": None} for i, e in enumerate(EDGES)],
        },
    ],
)
def test_json_as_others_write_it(read, data):
    assert time(read(data), "a") == 6
    assert time(read(json.dumps(data).encode("utf-16"), "misnamed.txt"), "a") == 6


def test_an_unlisted_node_may_be_a_listed_one(read):
    nodes = [{"id": "a"}, {"id": "Finish", "prize": 0}, {"id": "out"}]
    edges = [{"source": u, "target": v, "p": 1} for u, v in [("a", "Finsh!"), ("Finish", "out")]]
    with pytest.raises(mg.MarkovGamesError, match="'Finsh!' and 'Finish'.*--names"):
        read({"nodes": nodes, "edges": edges})
    assert time(read({"nodes": nodes, "edges": edges}, names="alike"), "a") == 2


def test_an_unlisted_node_is_remarked_on(read):
    with pytest.warns(UserWarning, match="'b' is not among the nodes"):
        assert time(read({"nodes": ["a"], "edges": EDGES}), "a") == 6


def test_a_probability_below_the_floats_is_not_lost(read):
    text = json.dumps(EDGES).replace('"5/6"', "1").replace('"1/6"', "1e-400")
    assert time(read(text), "a") == 10**400 + 1


def test_an_undirected_graph_is_a_walk_only_if_asked(read):
    data = nx.node_link_data(nx.cycle_graph(6), edges="edges")
    with pytest.raises(mg.MarkovGamesError, match="undirected.*--normalize"):
        read(data)
    assert time(read(data, normalize=True), 0, 3) == 9
    del data["directed"]
    with pytest.raises(mg.MarkovGamesError, match="does not say"):
        read(data, normalize=True)


def test_rounded_rows_can_be_normalised(read):
    data = [{**edge, "probability": p} for edge, p in zip(EDGES, (0.666, 0.333))]
    with pytest.raises(mg.MarkovGamesError, match="'a' sum to 0.999.*--normalize"):
        read(data)
    assert time(read(data, normalize=True), "a") == 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('{"edges": [\n{,]}', "line 2, column 2"),
        ("[" * 100_000, "nested"),
        ('{"edges": [], "nodes": [' + "[" * 200 + "]" * 200 + "]}", "nested"),
        ('{"edges": [' + "1" * 5000 + "]}", "4,300 digits"),
        ('{"edges": [], "edges": [1]}', "two different values"),
        (json.dumps(EDGES).replace('"5/6"', "NaN"), "'a' to 'a'.*finite"),
        (json.dumps(EDGES).replace('"5/6"', "1e999999999"), "exponent"),
        ({"nodes": []}, '"edges" or "links"'),
        ({"nodes": [1, 2], "edges": [{**EDGES[0], "source": 0, "target": 1}]}, "position"),
        ([EDGES[0], {"source": "a", "target": "b"}], "from 'a' to 'b' has no probability$"),
        ({"edges": [{"source": "a"}]}, "edge 1 has no target"),
        ({"edges": EDGES, "graph": {"start": "c"}}, "unknown start 'c'"),
        ({"edges": EDGES, "graph": {"markovgames_format": 2}}, "version 2.*upgrade"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_bad_json(read, data, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        read(data)


@pytest.mark.parametrize(
    "content",
    [
        GRAPHML,
        GRAPHML.replace(' xmlns="http://graphml.graphdrawing.org/xmlns"', ""),
        GRAPHML.replace("UTF-8", "UTF-16").encode("utf-16"),
        GRAPHML.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        GRAPHML.replace('for="edge" ', "").replace("double", "string").replace("0.25", "1/4"),
    ],
    ids=range(5),
)
def test_graphml_defaults_repeats_and_a_numeric_start(read, content):
    chain = read(content, "g.graphml")
    assert time(chain) == time(chain, 0, "é") == time(chain, "in") == 4


def test_graphml_from_networkx(tmp_path):
    G = nx.DiGraph(start=0)
    G.add_edges_from([(0, 0), (0, 1), (1, 0)], probability=0.5)
    G.add_edge(0, 1, probability="1/2", coins=3)
    G.add_node(1, terminal=True)
    nx.write_graphml(G, tmp_path / "g.graphml")
    chain = mg.read(tmp_path / "g.graphml")
    assert (time(chain), mg.expected_reward(chain, reward="coins", exact=True).value) == (2, F(3))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GRAPHML.replace("<graphml ", '<!DOCTYPE g [<!ENTITY a "b">]><graphml '), "line 2.*entit"),
        (GRAPHML[:-5], "not well-formed XML.*line 11"),
        (GRAPHML.replace('"directed"', '"undirected"'), "undirected"),
        (GRAPHML.replace('target="1"', 'target="1" directed="false"'), "all directed"),
        (GRAPHML.replace("0.5", "half"), "'0' to '0', 'half', is not a number"),
        ("<a>" * 20_000 + "</a>" * 20_000, "must hold one graph"),
    ],
    ids=range(6),
)
def test_bad_graphml(read, content, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        read(content, "g.graphml")


def test_an_edge_into_a_group_is_not_an_ending(read):
    text = """<graphml><graph edgedefault="directed"><node id="a"/>
    <node id="g" yfiles.foldertype="group"><graph><node id="b"/></graph></node>
    <edge source="a" target="g"/></graph></graphml>"""
    with pytest.raises(mg.MarkovGamesError, match="the group 'g', which is no state"):
        read(text, "g.graphml")
