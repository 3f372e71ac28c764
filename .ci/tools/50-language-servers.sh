# Real language servers. TypeScript 7 is its own server; typescript-language-server drives TypeScript 5.
npm_programs lsp pyright@1.1.414 typescript@7.1.2
once npm-lsp-ts5 npm install --silent --ignore-scripts --prefix "$TOOLS/npm/lsp-ts5" \
  typescript-language-server@6.1.0 typescript@5
# Only these three are linked: ty brings a Python, which would hide the machine's own from every test.
once conda-lsp micromamba create -y -q -p "$TOOLS/conda/lsp" -c conda-forge gopls=0.20 go-nocgo=1.25 ty
ln -sf "$TOOLS"/conda/lsp/bin/{go,gopls,ty} "$TOOLS/bin/"
debian_programs clangd
