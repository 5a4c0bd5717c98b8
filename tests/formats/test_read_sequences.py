"""Paths and logs. Unless a test says otherwise they hold the sequences a a b c and a b a c."""

import json
from fractions import Fraction as F
from pathlib import Path

import pytest

import markovgames as mg
from markovgames.formats import account

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
VISITS = [(1, "a", 1), (2, "a", 2), (1, "b", 10), (2, "b", 3), (1, "a", 9)]
VISITS += [(2, "c", 21), (2, "a", 13), (1, "c", 14)]


def log(header="user,page,time", line="u{0},{1},{2}"):
    return "\n".join([header, *(line.format(*visit) for visit in VISITS)])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,a,b,c\na,b,a,c\n", {}),
        ("a a b c\na b a c\n", {}),
        ("a;a;b;c;;\na;b;a;c;NA;NA\n", {}),
        ("a > a > b > c\na>b>a>c\n", {}),
        ("path\na -> a -> b -> c\na → b → a → c\n", {}),
        ('user,journey\n7,"a,a,b,c"\n8,"a,b,a,c"\n', {}),
        ("step1,step2,step3,step4\na,a,b,c\na,b,a,c\n", {}),
        ("id,2019,2020,2021,2022\n1,a,a,b,c\n2,a,b,a,c\n", {}),
        (",0,1,2,3\n0,a,a,b,c\n1,a,b,a,c\n", {}),
        ('"","V1","V2","V3","V4"\n"1","a","a","b","c"\n"2","a","b","a","c"\n', {}),
        ("path,count\na>a>b>c,1\na>b>a>c,1\nb>a,0\n", {}),
        ("path,value\na>a>b>c,7\na>b>a>c,9\n", {"columns": "path"}),
        (log(), {}),
        (log().replace("u2,b", "user,page,time\nu2,b"), {}),
        ("Visits in March\n\n" + log("Time;Session ID;Status;note", "{2},5;{0};{1};x"), {}),
        (log(line="u{0},{1},2024-01-{2:02}T10:00:00Z"), {}),
        (log(line="u{0},{1},{2}/1/2024 9:30"), {}),
        (log(line="u{0},{1},17000000000000000{2:02}"), {}),
        (log(line="u{0},{1},1/{2}/24 9:30"), {}),
        (log(line="u{0},{1},2024-01-{2:02} 10:00:00 UTC"), {}),
        (log("user,page,week", "u{0},{1},2024-W{2}"), {}),
        (log("user,page,wave", "u{0},{1},wave {2}"), {}),
        (log("user,date,time,page", "u{0},2024-01-31,{2}:00,{1}"), {}),
        (log("event_id,user_id,page,created_at,time_on_page", "e{2},u{0},{1},{2},7"), {}),
        (log("wer,wo,Jahr,Tag", "u{0},{1},2024,{2}"), {"columns": "wer,wo,Jahr,Tag"}),
        ("id,path\n1,a-a-b-c\n2,a-b-a-c\n", {}),
        ("id,path\n1,\"['a', 'a', 'b', 'c']\"\n2,\"['a', 'b', 'a', 'c']\"\n", {}),
        ("path,count\n,(visits)\na>a>b>c,1\na>b>a>c,1\nTotal,2\n", {}),
        (log().replace("\n", "\n,,(days)\n", 1), {}),
        ("a,a,b,c,NULL\na,b,a,c,N/A\n", {}),
        ('{"ann": ["a", "a", "b", "c"], "bob": ["a", "b", "a", "c"]}', {}),
        (json.dumps([dict(zip(("user", "page", "time"), visit)) for visit in VISITS]), {}),
        (log(""), {"columns": "1,2,3"}),
        (log("wer,wo,wann"), {"columns": "wer,wo,wann"}),
        ("id,state\n1,a\n2,a\n1,a\n2,b\n1,b\n2,a\n1,c\n2,c\n", {}),
        ('[["a", "a", "b", "c"], ["a", "b", "a", "c"]]', {"format": "json"}),
    ],
)
def test_ways_to_list_sequences(read, text, options):
    chain = read(text, sequences=True, **options)
    assert chain.observations == {"a": 4, "b": 2, "c": 0}
    assert mg.expected_time(chain, exact=True).value == 3


@pytest.mark.parametrize(
    "text", ["sun\nsun\nrain\nsun\n", "day,weather\n1,sun\n2,sun\n4,sun\n3,rain"]
)
def test_one_long_sequence(read, text):
    chain = read(text, sequences=True)
    assert mg.stationary_distribution(chain, exact=True)["rain"] == F(1, 3)


def test_equal_times_keep_the_order_of_a_log_that_is_in_order(read):
    chain = read("id,state,time\n1,b,1\n2,b,1\n1,a,1\n2,a,2\n", sequences=True)
    assert chain.observations == {"b": 2, "a": 0}


def test_a_long_log_in_reverse(read):
    rows = [f"u{i % 50},s{i // 50},{i}" for i in reversed(range(5000))]
    chain = read("\n".join(["user,state,time", *rows]), sequences=True)
    assert mg.expected_time(chain, exact=True).value == 99


def test_a_funnel_is_no_log(read):
    assert read("home,cart,paid\nhome,ad,left\n", sequences=True).observations["home"] == 2


def test_columns_that_may_be_counts_or_endings():
    file = Path(__file__).parent / "inputs" / "journeys.csv"
    with pytest.raises(mg.MarkovGamesError, match="'total_null'.*--counts.*--endings"):
        mg.read(file, sequences=True)
    chain = mg.read(file, sequences=True, endings=["total_conversions", "total_null"])
    assert mg.hitting_probability(chain, target="total_conversions", exact=True).value == F(6, 23)
    assert account(chain)["moves seen"] == "'shop' 5, 'ad' 13, 'mail' 23"
    assert mg.read(file, sequences=True, counts="total_null").observations["ad"] == 8


def test_stopping_can_end_the_game(run, tmp_path):
    (tmp_path / "t.csv").write_text("a,a,b\na\n")
    assert '"expected_time": "2"' in run("solve t.csv --sequences --exact --json").stdout
    assert '"expected_time": "3/2"' in run("solve t.csv --sequences --leak --exact --json").stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (log("wer,wo,wann"), {}, "may be a log.*--columns"),
        (log(""), {}, "may be a log.*--columns"),
        ("1,a,1\n1,b,2\n2,a,1\n", {}, "may be a log.*--columns"),
        (log("user,page,moment"), {}, "'moment' may be the time.*--role moment=time"),
        ("id,state,time\n1,c,2\n1,b,2\n1,a,1\n", {}, "line 2 and line 3 have the same id and time"),
        ("0,1,2\n0,0,1\n0,1,1\n", {}, "it counts 0, 1, 2.*--skip 1"),
        ("path,count\na>b,about 3\na>c,2\n", {}, "line 2, column 2: 'about 3'"),
        ("path,count\na>b,\na>c,2\n", {}, "line 2, column 2: the path has no count"),
        (log().replace("u2", "NA"), {}, "line 3, column 1: the id is missing"),
        ("a,b,c,3\na,c,5\n", {}, "may be a count"),
        ("weather\nsun\nrain\nsun\n", {}, "line 1 may be a header.*--skip 1"),
        ("ann,a,b\nbob,b,a\ncy,a,a\n", {}, "first column may hold ids"),
        (log("user,page,status,time", "{0},{1},x,{2}"), {}, "leave a doubt.*--columns"),
        ("id,state,date\n1,a,1/2/2024\n1,b,2/1/2024\n", {}, "line 2.*%d/%m/%Y.*%m/%d/%Y"),
        (log().replace(",13", ",soon"), {}, "line 8, column 3: the time 'soon'"),
        (log().replace("u2,c", ",c"), {}, "line 7, column 1: no id"),
        (log().replace(",c,", ",#REF!,"), {}, "line 7: #REF!"),
        (log(), {"columns": "user,place"}, "unknown column 'place'"),
        ("path,n\na>b,0.5\n", {}, "line 2, column 2: a count must be a whole number"),
        (log(), {"normalize": True}, "does not apply together with"),
    ],
)
def test_faults_are_named(read, text, options, message):
    with pytest.raises((mg.MarkovGamesError, UserWarning), match=message):
        read(text, sequences=True, **options)


def test_info_shows_a_random_start_and_rates_in_plain_words(run, tmp_path):
    (tmp_path / "paths.csv").write_text("a > c\nb > c\nb > a\n")
    assert "a (1/3), b (2/3)" in run("info paths.csv --sequences").stdout
    (tmp_path / "rates.csv").write_text("from,to,lambda\nup,down,3\n")
    assert "'lambda': rate" in run("info rates.csv --rates").stdout
