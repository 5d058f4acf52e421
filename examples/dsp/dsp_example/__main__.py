"""`xdsl-opt` with our dialect and passes. Stretto's are there already, through its plugin."""

from xdsl.xdsl_opt_main import xDSLOptMain

from dsp_example.dialect import Dsp
from dsp_example.passes import Compile, Predict, Schedule


class DspOpt(xDSLOptMain):
    def register_all_dialects(self) -> None:
        super().register_all_dialects()
        self.ctx.register_dialect(Dsp.name, lambda: Dsp)

    def register_all_passes(self) -> None:
        super().register_all_passes()
        for each in (Compile, Predict, Schedule):
            self.register_pass(each.name, lambda each=each: each)


def main() -> None:
    DspOpt().run()


if __name__ == "__main__":
    main()
