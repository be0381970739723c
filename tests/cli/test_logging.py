import logging


def test_a_command_leaves_the_librarys_logging_as_it_was(cli):
    assert cli("solve", "--experts", 2, "--horizon", 3).status == 0
    assert logging.getLogger("regretless").level == logging.NOTSET
