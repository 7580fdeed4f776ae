"""The largest pictures that are read. Larger ones are refused from their headers, before memory is spent on them."""

# 8K video has 35 million pixels, and 12K has 80 million.
MAX_FRAME_PIXELS = 100_000_000
# The largest phone sensors give 16384×12288, which is 201 million.
MAX_PHOTO_PIXELS = 260_000_000
