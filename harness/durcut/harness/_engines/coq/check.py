from durcut.harness._engines.reserved import ReservedCheck


class CoqCheck(ReservedCheck):
    pass
