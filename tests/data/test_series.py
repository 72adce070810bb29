import numpy as np
import pandas as pd
import pytest
from reading import read_corpus

from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.series.clock import following
from bilstm_theano.data.series.windows import continuing
from bilstm_theano.data.split import folds, split_dev
from bilstm_theano.errors import UserError

N = 400
HOURS = pd.date_range("2021-01-01", periods=N + 2, freq="h")


@pytest.fixture
def read(tmp_path):
    def read(rows, header="date,load", like=None, **options):
        path = tmp_path / "a.csv"
        text = [header] * bool(header) + [",".join(map(str, row)) for row in rows]
        path.write_text("\n".join(text), encoding="utf-8")
        return read_corpus(path, "forecast", ReadOptions(**{"horizon": 4, **options}), like)

    return read


def hourly(first=0, stop=N):
    return [(HOURS[t], t) for t in range(first, stop)]


@pytest.mark.parametrize(
    ("spelling", "step", "season"),
    [
        ("%Y-%m-%d %H:%M:%S", "h", 24),
        ("%Y-%m-%dT%H:%M:%SZ", "15min", None),
        ("%Y-%m-%dT%H:%M:%S+08:00", "h", 24),
        ("%Y/%m/%d %H:%M", "h", 24),
        ("%d/%m/%Y %H:%M", "h", 24),
        ("%m/%d/%Y %I:%M %p", "h", 24),
        ("%d.%m.%Y", "D", 7),
        ("%m/%d/%y", "D", 7),
        ("%d/%m/%Y", "MS", 12),
        ("%m/%d/%Y", "MS", 12),
        ("%Y-%m-%d", "ME", 12),
        ("%Y-%m-%d", "B", 5),
        ("%Y-%m-%d", "W", 52),
        ("%Y-%m", "MS", 12),
        ("%Y%m%d", "D", 7),
        ("%Y年%m月%d日", "D", 7),
        ("%d %b %Y", "D", 7),
        ("%b-%d-%Y", "MS", 12),
        ("%Y %b", "MS", 12),
        ("%Y", "YS", 1),
    ],
)
def test_dates_as_people_write_them(read, capsys, spelling, step, season):
    count = 200 if step == "YS" else N
    times = pd.date_range("2001-01-01", periods=count + 2, freq=step).strftime(spelling)
    corpus = read(zip(times[:count], range(count), strict=False))
    assert corpus.past.values[:, 0].tolist() == list(range(count))
    assert not capsys.readouterr().err
    assert season in (None, corpus.style.numeric.season)
    assert following(times[count - 1], 2, corpus.style.numeric.clock) == list(times[count:])


def test_a_time_in_several_columns(read):
    for header, spelling in [
        ("Date,Time", "%d/%m/%Y,%H:%M"),
        ("year,month,day,hour", "%Y,%m,%d,%H"),
    ]:
        corpus = read(zip(HOURS.strftime(spelling), range(N), strict=False), f"{header},load")
        assert (corpus.style.numeric.inputs, corpus.style.numeric.season) == (("load",), 24)


@pytest.mark.parametrize("mark", ["", "Q"])
def test_a_year_and_a_quarter_are_one_series(read, mark):
    rows = [(1950 + t // 4, f"{mark}{1 + t % 4}", t / 2) for t in range(80)]
    numeric = read(rows, "Year,Quarter,gdp").style.numeric
    assert (numeric.inputs, numeric.season, numeric.several) == (("gdp",), 4, False)


def test_a_series_that_pandas_saved_without_a_name(read):
    corpus = read([(1821 + t, t % 7) for t in range(80)], ",0")
    assert corpus.past.values.tolist() == [[t % 7] for t in range(80)]


def test_gaps_disorder_and_repeats_are_mended_and_reported(read, capsys):
    rows = hourly()
    rows[10], rows[11] = rows[11], rows[10]
    corpus = read([*rows[:50], rows[49], *rows[53:]])
    expected = np.arange(N, dtype=float)
    expected[50:53] = np.nan
    np.testing.assert_array_equal(corpus.past.values[:, 0], expected)
    said = capsys.readouterr().err
    assert "out of order in time (line 13)" in said
    assert "comes again (line 51)" in said
    assert "3 steps are missing; the gaps (line 53)" in said


def test_a_bad_date_is_named(read):
    with pytest.raises(UserError, match="line 7: 'soon' is no time"):
        read([*hourly(0, 5), ("soon", 1), *hourly(6)])


def test_a_series_needs_no_dates_and_finds_its_season(read):
    wave = np.sin(2 * np.pi * np.arange(N) / 17) + np.arange(N) / 50
    for corpus in (
        read(wave[:, None], "sales"),
        read(wave[:, None], ""),
        read_corpus(wave, "forecast"),
        read_corpus(pd.Series(wave), "forecast"),
    ):
        np.testing.assert_array_equal(corpus.past.values[:, 0], wave)
        assert corpus.style.numeric.season == 17


def test_other_columns_are_read_beside_the_target(read):
    corpus = read([(*row, -row[1], "a") for row in hourly()], "date,a,b,note", target_column="b")
    assert (corpus.past[0].shape[1], corpus.style.numeric.forecast) == (2, (1,))
    assert corpus.future[0][0, 0] == corpus.past[0][-1, 1] - 1


def test_training_holds_nothing_of_the_time_of_dev_in_any_series(read):
    rows = [("a", *row) for row in hourly()] + [("b", *row) for row in hourly(100, 380)]
    train, dev = split_dev(corpus := read(rows, "store,date,load"), seed=0)
    latest = train.past.values[train.past.covered() | train.future.covered()].max()
    assert latest < dev.future.values[dev.future.covered()].min()
    assert all((np.diff(corpus.past[row][:, 0]) == 1).all() for row in range(len(corpus)))
    with pytest.raises(UserError, match="future"):
        folds(corpus, 3, seed=0)
    assert (
        read(sorted(rows[100:], key=lambda row: row[1]), "city,date,load").style.numeric.id
        == "city"
    )
    with pytest.raises(UserError, match="--id-column"):
        read([row[1:] for row in rows])


@pytest.mark.parametrize("first", [300, 250])
def test_a_later_file_is_forecast_from_where_training_ends(read, first):
    train = read(hourly(0, 300))
    dev = continuing(read(hourly(first), like=train.style), train, "dev")
    assert [dev.future[row][0, 0] for row in range(len(dev))] == list(range(300, N - 3))
    assert set(dev.past.lengths) == {train.style.numeric.window}
    with pytest.raises(UserError, match="later in time"):
        continuing(train, dev, "dev")


def test_what_does_not_fit_is_refused(read):
    with pytest.raises(UserError, match="too few for --horizon 500"):
        read(hourly(), horizon=500)
    style = read(hourly()).style
    with pytest.raises(UserError, match="2:00:00 apart"):
        read(hourly()[::2], like=style)
    with pytest.raises(UserError, match="has --horizon 4"):
        read(hourly(), like=style, horizon=5)
