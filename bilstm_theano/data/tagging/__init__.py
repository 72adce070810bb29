"""Tags and entities as files spell them, brought to tokens with tags such as B-PER."""
