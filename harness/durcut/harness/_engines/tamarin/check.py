from durcut.harness._engines.reserved import ReservedCheck


class TamarinCheck(ReservedCheck):
    pass
