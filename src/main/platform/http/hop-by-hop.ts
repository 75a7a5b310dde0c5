/** The headers that describe one connection, which a proxy never passes on. */
export const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/;
