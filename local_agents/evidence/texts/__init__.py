"""Headlines and posts: other people's words, made into stories that a model can skim."""
