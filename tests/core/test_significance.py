import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from phraseloom.errors import InputError
from phraseloom.evaluation import compare, score
from phraseloom.significance import Runs, difference, format_p, holm, t_test


def runs(values):
    """A system whose score is the mean of a number for each sentence. `values` is [runs, sentences]."""
    return Runs.of(np.stack([values, np.ones_like(values)], axis=-1), lambda t: t[..., 0] / t[..., 1])


def test_the_sentence_test_on_a_worked_example():
    found = t_test(np.array([5.1, 6.0, 4.2, 7.3, 5.5]), np.array([4.8, 5.6, 4.3, 6.7, 5.2]))
    assert found == pytest.approx((0.3, 2.6312, 0.0581), abs=1e-4)


def test_the_sentence_test_without_any_spread():
    scores = np.array([0.1, 0.7, 0.3])
    assert (t_test(scores, scores).p, t_test(scores + 0.1, scores).p) == (1, 0)
    with pytest.raises(InputError, match="at least 2"):
        t_test(scores[:1], scores[:1])


def test_single_runs_give_the_paired_t_test():
    first, second = np.random.default_rng(1).normal(size=(2, 1, 300))
    found, expected = difference(runs(first + 0.1), runs(second)), stats.ttest_rel(first[0] + 0.1, second[0])
    assert found.p == pytest.approx(expected.pvalue, rel=0.15)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(), abs=0.01)


def test_pure_tuning_noise_gives_welchs_test():
    first, second = np.array([3.0, 3.4, 2.9]), np.array([2.0, 2.9, 2.2])
    found = difference(*(runs(np.repeat(scores[:, None], 10, axis=1)) for scores in (first, second)))
    expected = stats.ttest_ind(first, second, equal_var=False)
    assert found[1:] == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_identical_systems_do_not_differ():
    system = runs(np.random.default_rng(0).normal(size=(1, 20)))
    assert difference(system, system) == (0, 0, 0, 1)


@pytest.mark.parametrize(("by_sentence", "by_seed"), [(0, 0), (1, 0), (0, 0.3), (1, 0.2), (1, 3)])
def test_three_seeds_are_calibrated_under_any_mix_of_noise(by_sentence, by_seed):
    random = np.random.default_rng(0)

    def system(gain=0.0):
        noise = by_sentence * random.normal(size=(1, 40)) + by_seed * random.normal(size=(3, 1))
        return runs(gain + noise + random.normal(size=(3, 40)))

    found = [difference(system(), system()) for _ in range(300)]
    assert sum(one.p < 0.05 for one in found) <= stats.binom.ppf(0.99, 300, 0.05)
    assert all((one.p < 0.05) == (not one.low <= 0 <= one.high) for one in found)
    assert difference(system(1.2 + 6 * by_seed), system()).p < 0.05


@given(st.lists(st.floats(0, 1), max_size=6))
def test_holm_equals_closed_testing(ps):
    def family_p(lowest):
        return min(1, lowest * sum(p >= lowest for p in ps))

    assert holm(ps) == pytest.approx([max(family_p(q) for q in ps if q <= p) for p in ps])


def test_a_printed_p_stays_on_its_side_of_the_level():
    assert list(map(format_p, [0.0004, 0.0499, 0.05, 1])) == ["<0.001", "0.049", "0.050", "1.000"]


def test_comparing_two_outputs():
    references = [f"w{n} b c d e f g" for n in range(30)]
    worse = [line.replace("d", "x") if n % 2 else line for n, line in enumerate(references)]
    found = compare(worse, references, against=references, metrics=["bleu"])["bleu"]
    assert (found.score, found.against) == (score(worse, references)["bleu"], pytest.approx(100))
    assert found.difference.low < found.score - 100 < found.difference.high < 0
    each = [score([line], [wanted])["bleu"] for line, wanted in zip(worse, references)]
    assert found.sentences.p == pytest.approx(stats.ttest_1samp(each, 100).pvalue)
    with pytest.raises(InputError, match="other output has 29 lines"):
        compare(worse, references, against=worse[1:])
