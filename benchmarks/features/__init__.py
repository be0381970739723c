"""Problems with features, and the simple rules that the default is compared with on them."""
