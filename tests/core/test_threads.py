import threading

import pytest

from hometown.threads import overlapped


@pytest.mark.parametrize("most_waiting", [1, 3, 100])
def test_results_come_in_order_and_items_are_made_only_so_far_ahead(most_waiting):
    made = []
    items = (made.append(number) or number for number in range(20))
    results = []
    for result in overlapped(lambda number: -number, items, most_waiting):
        results.append(result)
        assert len(made) <= len(results) + most_waiting
    assert results == [-number for number in range(20)]


def test_the_next_item_is_made_while_the_work_goes_on():
    second_is_made = threading.Event()

    def items():
        yield 1
        second_is_made.set()
        yield 2

    assert list(overlapped(lambda _: second_is_made.wait(60), items())) == [True, True]


def test_a_failure_on_either_side_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(overlapped(lambda number: 1 / number, [1, 0, 1]))
    with pytest.raises(ZeroDivisionError):
        list(overlapped(str, (1 / number for number in [1, 0, 1])))
