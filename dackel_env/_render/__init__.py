RENDER_MODES = ("ansi", "human", "rgb_array")
def render(*a): raise NotImplementedError
