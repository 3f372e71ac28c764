# Real language servers. TypeScript 7 is its own server; typescript-language-server drives TypeScript 5.
npm_programs lsp pyright@1.1.414 typescript@7.1.2
once npm-lsp-ts5 npm install --silent --ignore-scripts --prefix "$TOOLS/npm/lsp-ts5" \
  typescript-language-server@6.1.0 typescript@5
conda_programs lsp gopls=0.20 'go-nocgo=1.25' ty
debian_programs clangd
