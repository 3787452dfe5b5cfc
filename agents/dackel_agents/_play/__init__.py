"""Everything for people: playing against agents, studies, replays and fitting memory rates."""
